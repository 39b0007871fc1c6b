// Reads items from Python objects.

#include <deque>
#include <format>
#include <utility>

#include "python/parts.h"

namespace whyvec::python {
namespace {

ArrowArrayStream* stream_in(nb::handle capsule) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  return static_cast<ArrowArrayStream*>(stream);
}

// Reads a Python iterator in batches, to take the GIL less often.
class Rows final : public ItemSource {
 public:
  explicit Rows(Any iterator) : iterator_(std::move(iterator)) {}

  bool next(Item& item) override {
    if (ready_.empty()) {
      const nb::gil_scoped_acquire gil;
      for (const nb::handle row : helper("take")(*iterator_.object)) ready_.push_back(Py<Item>::read(row));
    }
    if (ready_.empty()) return false;
    item = std::move(ready_.front());
    ready_.pop_front();
    ++taken_;
    return true;
  }
  std::string place() const override { return std::format("item {}", taken_ - 1); }

 private:
  Any iterator_;
  std::deque<Item> ready_;
  std::size_t taken_ = 0;
};

}  // namespace

Members<Reading> reading_keywords() {
  return (MEMBERS(Reading, ids, meta, model)).include(keywords_of<ReadOptions>(), &Reading::options);
}

ReadOptions with_warnings(ReadOptions options) {
  options.notice = [](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    helper("warn")(Py<std::string>::write(message));
  };
  return options;
}

GivenItems::GivenItems(const Any& items, const Reading& reading) : input_{.reading = with_warnings(reading.options)} {
  const nb::gil_scoped_acquire gil;
  const nb::object sorted =
      helper("sort_items")(Py<Any>::write(items), Py<Any>::write(reading.ids), Py<Any>::write(reading.meta),
                           reading.options.id_column.c_str(), reading.options.vector_column.c_str());
  kept_ = Py<Any>::read(sorted);
  const auto part = [&](const char* name) { return nb::object(sorted.attr(name)); };
  input_.files = Py<std::vector<std::filesystem::path>>::read(part("files"));
  if (!part("rows").is_none())
    input_.stream = [rows = Py<Any>::read(part("rows"))] { return std::make_unique<Rows>(rows); };
  input_.reading.meta = Py<std::filesystem::path>::read(part("meta_file"));
  if (!part("meta_table").is_none()) input_.reading.meta_table = stream_in(part("meta_table"));
  if (!part("table").is_none()) input_.table = stream_in(part("table"));
  if (part("array").is_none()) return;
  const nb::object view = part("array").attr("__array_interface__");
  const auto shape = Py<std::array<std::size_t, 2>>::read(view["shape"]);
  const auto strides = Py<std::array<std::size_t, 2>>::read(part("array").attr("strides"));
  input_.array = {PyLong_AsVoidPtr(nb::object(view["data"][0]).ptr()),
                  Py<std::string>::read(view["typestr"]),
                  shape[0],
                  shape[1],
                  strides[0],
                  strides[1],
                  Py<std::vector<std::string>>::read(part("ids"))};
}

FetchOptions announcing(Progress progress) {
  const auto notice = [](const std::string& message) {
    const nb::gil_scoped_acquire gil;
    helper("announce")(Py<std::string>::write(message));
  };
  return {notice, std::move(progress)};
}

app::Model model_of(const Any& model, int threads) {
  if (!model.object) return {{}, threads, announcing()};
  const nb::gil_scoped_acquire gil;
  if (!nb::isinstance<Encoder>(*model.object))
    return {Py<std::filesystem::path>::read(*model.object), threads, announcing()};
  const Encoder& loaded = Py<Encoder>::read(*model.object);
  return {loaded.name(), threads, announcing(), loaded};
}

}  // namespace whyvec::python
