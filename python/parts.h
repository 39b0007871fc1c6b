// The module's parts, in the order in which they are added, and what they share.
#pragma once

#include <memory>

#include "app/recipes.h"
#include "python/binding.h"
#include "whyvec/json.h"

namespace whyvec::python {

void add_records(nb::module_& module);
void add_explainer(nb::module_& module);
void add_geo(nb::module_& module);
void add_store(nb::module_& module);
void add_media(nb::module_& module);
void add_methods(nb::module_& module);
void add_shards(nb::module_& module);

// Python's Store. Each call copies the pointer, so another thread may safely close the store during the call.
struct OpenStore {
  Store* operator->() const { return store.get(); }
  Store& operator*() const { return *store; }

  // The model that is given, or else the store's own, which stays loaded. It does not need the GIL.
  app::Model model(const Any& given) const;

  std::shared_ptr<Store> store;
  std::filesystem::path path;
  std::shared_ptr<app::KeptEncoder> encoder;
};

OpenStore opened(Store store, const std::filesystem::path& path);
WHYVEC_CONVERTS(OpenStore, "whyvec._core.Store", "whyvec._core.Store");

// str() gives the command line's table, and to_json() its JSON.
template <class T>
nb::class_<T> shown(nb::class_<T> type) {
  define(
      type, "to_json", {"self"}, "As the command line writes it.", +[](const T& self) {
        if constexpr (requires { to_json(self, 0); }) {
          return to_json(self, 0);
        } else if constexpr (requires { to_json(self); }) {
          return to_json(self);
        } else {
          return to_json(std::span(&self, 1));
        }
      });
  if constexpr (requires(T self) { render::to_text(self, {}); }) {
    define(
        type, "__str__", {"self"}, "A table.", +[](const T& self) { return render::to_text(self, {.reasons = 10}); });
  } else if constexpr (requires(std::span<const T> some) { render::to_text(some, {}); }) {
    define(
        type, "__str__", {"self"}, "A table.",
        +[](const T& self) { return render::to_text(std::span(&self, 1), {.reasons = 10}); });
  }
  return type;
}

struct Reporting {
  Progress progress;
};
struct Reasons {
  std::size_t reasons = kMainReasons;
};

// The options for reading items.
struct Reading {
  ReadOptions options;
  Any ids;
  Any meta;
  Any model;
};
Members<Reading> reading_keywords();

// Turns the options' notices into Python warnings.
ReadOptions with_warnings(ReadOptions options);

// Items as Python gave them, with the objects that hold their memory. Neither call needs the GIL.
class GivenItems {
 public:
  GivenItems(const Any& items, const Reading& reading);

  const app::Input& input() const { return input_; }

 private:
  app::Input input_;
  Any kept_;
};

// Tells of a download on standard error.
FetchOptions announcing(Progress progress = {});

// `model` is an Encoder, a folder, a name on the Hub or None. It does not need the GIL.
app::Model model_of(const Any& model, int threads = 0);

}  // namespace whyvec::python
