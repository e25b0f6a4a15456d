// What a header's words say about the things in its columns.
#pragma once

#include <string_view>

namespace hopvec::io {

/// True of userId and movieId. False if the words show one kind of thing: user1 and user2,
/// from_user and to_user, follower and followee, user and friend, u and v.
bool name_two_kinds(std::string_view first, std::string_view second);

}  // namespace hopvec::io
