#include "base/sha256.h"

// The EVP interface takes milliseconds to start, and reads a configuration file.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>

#include "base/text.h"

namespace malrefine {

std::string sha256(Bytes bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(digest.data(), &context);
  std::string hex;
  append_hex(hex, std::as_bytes(std::span(digest)));
  return hex;
}

}  // namespace malrefine
