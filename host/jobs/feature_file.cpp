#include "host/jobs/feature_file.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "host/io/text.hpp"
#include "host/jobs/run_flags.hpp"
#include "host/model/features.hpp"
#include "host/model/model_data.hpp"
#include "host/runtime/access.hpp"
#include "host/runtime/overloaded.hpp"
#include "host/runtime/require.hpp"
#include "host/store/checkpoint.hpp"

namespace hopvec::jobs {

FeatureFile::FeatureFile(const NodeFlags& flags, bool scaled)
    : path_(flags.features.path),
      given_(flags.features.given),
      options_{{flags.features.layout, flags.node_column}, scaled} {
  std::error_code ignored;
  if (std::filesystem::equivalent(path_, flags.labels.path, ignored)) {
    options_.table.value_column = flags.label_column;
  }
}

FeatureFile::FeatureFile(const NodeFlags& flags, const Method& method,
                         const CheckpointOptions& checkpoint)
    : FeatureFile(flags, scales_features(method.encoder)) {
  if (path_.empty()) return;
  Job alone;
  Decisions decisions = Checkpoint::decisions(checkpoint, alone);
  as_plain_numbers_ = !decides_to_scale_columns(decisions);
}

FeatureFile::FeatureFile(const NodeFlags& flags, const Model& model)
    : FeatureFile(flags, !data_of(model).architecture.scaling.columns.empty()) {
  options_.trained = {model.names().columns, shifts_of(model)};
}

io::NamedRows FeatureFile::read(const io::Names& nodes, const RunFlags& run) {
  if (given_ == nullptr) {
    io::Input input = io::Input::open(path_);
    return as_plain_numbers_ ? io::read_rows(input, options_.table)
                             : io::read_features(input, nodes, options_, layout_);
  }
  if (const auto* frame = std::get_if<io::Frame>(given_)) {
    return io::table_features(io::frame_cells(*frame), options_, layout_);
  }
  const auto of_floats = [&](MatrixView<const float> values) -> Features {
    if (values.device != Device{}) return FeatureView{run.context(), values};
    Context host;
    return to_host(host, values);
  };
  const auto of_doubles = [&](MatrixView<const double> values) -> Features {
    return io::array_features(values, options_, layout_);
  };
  Features values = std::visit(
      Overloaded{of_floats, of_doubles, [](const Csr& rows) -> Features { return rows; }},
      std::get<GivenRows>(*given_).values);
  return {path_, io::positional_names(shape_of(values).first), std::move(values), true};
}

io::RowReader FeatureFile::reader(const RunFlags& run) {
  if (path_.empty()) return {};
  return [this, &run](const io::Names& nodes) {
    io::NamedRows rows = read(nodes, run);
    Kept* kept = frontend().kept();
    if (kept != nullptr && !rows.note.empty()) kept->notes.push_back("features" + rows.note);
    say(fmt::format("{}: {} for {}{}", rows.file, io::counted(io::width_of(rows.values), "feature"),
                    io::counted(std::ssize(rows.names), "node"), rows.note));
    return rows;
  };
}

void FeatureFile::leave_out(const io::Labels& labels, Features& features) {
  if (as_plain_numbers_) return;
  for (const std::size_t place : io::leave_out_labels(features, layout_, labels)) {
    const std::string& name = layout_.columns[place].name;
    const std::string column =
        name.empty() ? fmt::format("feature column {}", place + 1) : "column " + io::shown(name);
    require(io::width_of(features) > 0, "{}: {} holds the labels, and there is no other feature",
            path_, column);
    say(fmt::format("{}: {} holds the labels, so it is left out", path_, column));
  }
}

Model FeatureFile::to_save(const Model& trained, const LoadedData& loaded) const {
  ModelNames names = trained.names();
  names.columns = path_.empty() ? loaded.label_columns : layout_.columns;
  return with_shifts(trained.with_names(std::move(names)), layout_.shifts);
}

Model FeatureFile::to_apply(const Model& model) const {
  return layout_.shifts.empty() ? model : with_shifts(model, {});
}

}  // namespace hopvec::jobs
