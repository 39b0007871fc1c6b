#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "app/queries.h"
#include "app/recipes.h"
#include "app/requests.h"
#include "server/server.h"
#include "whyvec/ingest.h"
#include "whyvec/options.h"
#include "whyvec/pictures.h"

namespace whyvec::cli {

class Console;
struct Arguments;
using Command = void (*)(const Arguments&, Console&);

// The parsed command line. Each command reads its own part.
struct Arguments {
  Command command = nullptr;
  bool json = false;
  int threads = 0;
  Device device = Device::kCpu;
  std::set<std::string, std::less<>> given;  // The options that have a value, by their names in app/requests.h.
  std::map<std::string, std::string, std::less<>> flags;  // The flag for each such name.

  std::string store;
  std::vector<std::string> inputs;  // Files.
  std::vector<std::string> words;   // Ids, concepts and names.
  std::string file;                 // The one other file or folder of a command.
  ReadOptions reading;
  std::string model;
  std::string names_model;
  FetchOptions fetching;
  mutable bool model_was_used = false;

  BuildOptions build;
  std::string sae;
  std::string queries;
  std::size_t dimensions = 0;

  SearchOptions search{.reasons = app::kShownReasons};
  ListOptions listing;
  FacetOptions facets;
  DuplicateOptions duplicates;
  ExemplarOptions exemplars;
  std::optional<std::string> id;
  std::optional<std::string> text;  // A query, or a phrase.
  std::string image;
  std::string where_column;
  std::optional<std::size_t> k;
  bool plan = false;
  std::optional<std::string> group;
  GroupOptions groups;
  std::string query_file;  // For explain, whose `file` holds pairs.

  std::string picture;  // The PNG file to write.
  PictureOptions pictures;
  EvaluationOptions evaluation;

  NamingOptions naming;
  std::string vocabulary;
  Definition definition;
  std::optional<std::string> where;  // Of a write.
  app::NamedValues set;
  std::optional<float> threshold;
  std::string by;
  bool named_only = false;
  bool remove = false;
  bool salvage = false;
  std::optional<Codes> codes;
  server::Options serving;

  struct Geography {
    GeoOptions fitting;
    bool stores_concepts = false;
    std::string geoclip;
    double radius = 0;
    LocateOptions locating{.reasons = app::kShownReasons};
    std::string gallery;
    MapOptions map;  // Its box serves the other commands too.
  } geo;

  struct Methods {
    StudyOptions study;
    WordOptions words;
    PrototypeOptions prototypes;
    std::vector<std::string> ids;
    std::vector<std::string> images;
    std::optional<std::size_t> examples;
    std::optional<std::string> name;  // To save a circuit under.
    std::size_t circuit = 0;
    std::vector<std::uint32_t> nodes;
    float gain = 0;
  } methods;

  app::Model use_model() const {
    model_was_used = true;
    return {model, threads, fetching};
  }

  // Tables sum the unnamed geographic axes, so they need all reasons.
  std::size_t reasons_to_ask(std::size_t shown) const { return json || shown == 0 ? shown : kAll; }

  OpenOptions opening(bool write = false) const { return {write, threads, device}; }
};

// Returns an exit status instead if it has printed help or a usage error.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace whyvec::cli
