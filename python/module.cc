#include "python/parts.h"

namespace whyvec::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;  // Ctrl-C, or what a progress function raised.
    const nb::object type = nb::module_::import_("whyvec.errors").attr("BY_CODE")[static_cast<int>(error.code())];
    PyErr_SetObject(type.ptr(), Py<std::string>::write(error.what()).ptr());
  }
}

}  // namespace
}  // namespace whyvec::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace whyvec::python;
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("__version__") = WHYVEC_VERSION;
  module.attr("ALL") = whyvec::kAll;
  add_records(module);
  add_explainer(module);
  add_geo(module);
  add_store(module);
  add_media(module);
  add_methods(module);
  add_shards(module);
}
