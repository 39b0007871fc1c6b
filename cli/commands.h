#pragma once

#include "cli/arguments.h"
#include "cli/console.h"
#include "compute/misuse.h"
#include "whyvec/error.h"

namespace whyvec::cli {

// queries.cc
Store open_to_read(const Arguments& args, Console& console);
void search(const Arguments& args, Console& console);
void explain(const Arguments& args, Console& console);
void facets(const Arguments& args, Console& console);
void duplicates(const Arguments& args, Console& console);
void exemplars(const Arguments& args, Console& console);
void concepts(const Arguments& args, Console& console);
void get(const Arguments& args, Console& console);
void info(const Arguments& args, Console& console);
void evaluate(const Arguments& args, Console& console);

// writes.cc
void add(const Arguments& args, Console& console);
void update(const Arguments& args, Console& console);
void remove(const Arguments& args, Console& console);
void pair(const Arguments& args, Console& console);
void name(const Arguments& args, Console& console);
void ignore(const Arguments& args, Console& console);
void define(const Arguments& args, Console& console);

// geo.cc
void geo_fit(const Arguments& args, Console& console);
void geo_at(const Arguments& args, Console& console);
void geo_search(const Arguments& args, Console& console);
void geo_locate(const Arguments& args, Console& console);
void geo_map(const Arguments& args, Console& console);

// models.cc
void embed(const Arguments& args, Console& console);
inline ReadOptions for_queries(ReadOptions options) {
  options.are_queries = true;
  return options;
}
inline app::Input input_of(const Arguments& args, Console& console) {
  return {.files = {args.inputs.begin(), args.inputs.end()}, .reading = console.with_warnings(args.reading)};
}
Encoder encoder_for(const Arguments& args, const Store& store);

// methods.cc
void vocabulary_fit(const Arguments& args, Console& console);
void vocabulary_show(const Arguments& args, Console& console);
void vocabulary_drop(const Arguments& args, Console& console);
void prototypes_fit(const Arguments& args, Console& console);
void prototypes_predict(const Arguments& args, Console& console);
void prototypes_disputes(const Arguments& args, Console& console);
void prototypes_drop(const Arguments& args, Console& console);
void circuits_index(const Arguments& args, Console& console);
void circuits_trace(const Arguments& args, Console& console);
void circuits_scale(const Arguments& args, Console& console);
void circuits_drop(const Arguments& args, Console& console);

// serve.cc
void serve(const Arguments& args, Console& console);

// operation.cc
void build(const Arguments& args, Console& console);
void create(const Arguments& args, Console& console);
void retrain(const Arguments& args, Console& console);
void verify(const Arguments& args, Console& console);
void repair(const Arguments& args, Console& console);
void backup(const Arguments& args, Console& console);
void compact(const Arguments& args, Console& console);
void export_folder(const Arguments& args, Console& console);

}  // namespace whyvec::cli
