// Names are bytes. Those that are no UTF-8 cross as Python's surrogate escapes.
#pragma once

#include <nanobind/nanobind.h>

#include <span>
#include <string>
#include <vector>

namespace hopvec::python {

inline nanobind::object to_text(std::string_view bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape");
  if (text == nullptr) throw nanobind::python_error();
  return nanobind::steal(text);
}

inline nanobind::list to_list(std::span<const std::string> names) {
  nanobind::list list;
  for (const std::string& name : names) list.append(to_text(name));
  return list;
}

inline void append_bytes(nanobind::handle text, std::string& bytes) {
  Py_ssize_t size = 0;
  if (const char* valid = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) {
    bytes.append(valid, size);
    return;
  }
  PyErr_Clear();
  const auto encoded =
      nanobind::cast<nanobind::bytes>(text.attr("encode")("utf-8", "surrogateescape"));
  bytes.append(encoded.c_str(), encoded.size());
}

inline std::string to_bytes(nanobind::handle text) {
  std::string bytes;
  append_bytes(text, bytes);
  return bytes;
}

inline std::vector<std::string> to_names(const nanobind::list& texts) {
  std::vector<std::string> names;
  names.reserve(texts.size());
  for (const nanobind::handle text : texts) names.push_back(to_bytes(text));
  return names;
}

}  // namespace hopvec::python
