#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compute/job.h"
#include "whyvec/whyvec.h"

namespace whyvec::bench {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Fields = std::vector<std::string>;

struct Setup {
  fs::path store_path;
  fs::path folder;
  Device device;
  compute::Job job;
  std::unique_ptr<Store> store;  // None before it is built.
  std::vector<std::vector<float>> queries;
};

using Task = void (*)(const Setup&);
Task find_task(const std::string& name);

// The peer on a GPU.
void over_fetch(const Setup& setup);

void fit_basis(const Setup& setup);
void survey(const Setup& setup);
void text_survey(const Setup& setup);

void locate(const Setup& setup);
void search_like(const Setup& setup);

// Times passes over all the calls, after one that warms the store up.
void time_calls(const std::string& name, std::size_t count, const std::function<void(std::size_t)>& call);

// Times each case by the operation that its lines start with. One that is not in `reads` goes to `once`, with a writer,
// and the answer is the seconds of each line.
using Reads = std::map<std::string, std::function<void(const Fields&)>>;
void time_operations(const Setup& setup, const Reads& reads, const std::function<void(Store&, const Fields&)>& once);

Fields split(const std::string& text, char separator);
void for_each_case(const Setup& setup,
                   const std::function<void(const std::string&, const std::vector<Fields>&)>& visit);

inline std::ofstream answers(const Setup& setup, const std::string& name) {
  return std::ofstream(setup.folder / (name + ".txt"));
}

template <class T>
void dump(const fs::path& path, const std::vector<T>& values) {
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(values.data()), std::ssize(values) * std::streamsize{sizeof(T)});
}

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

}  // namespace whyvec::bench
