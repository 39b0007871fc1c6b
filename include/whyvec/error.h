#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace whyvec {

enum class ErrorCode : std::uint8_t {
  kInvalidArgument,  // An option is out of range, or the call does not fit the store.
  kInvalidFilter,    // A filter does not parse, or names an unknown field or concept.
  kInvalidInput,     // A vector, an id, metadata or a file is malformed.
  kNotFound,         // No such store, item or file.
  kAlreadyExists,    // A build would overwrite something.
  kConflict,         // The store's dictionary is not the expected one, or writes cannot be carried over.
  kBusy,             // Another writer holds the store.
  kCorruption,       // Stored bytes are damaged.
  kUnsupported,      // A store or a checkpoint is of a kind that this version does not read.
  kIo,               // An operating system call failed.
  kCancelled,        // The progress callback returned false.
  kDevice,           // There is no usable GPU, it has too little memory, or it failed.
};

// Every failure is thrown as an Error. Its message says what is wrong, where, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace whyvec
