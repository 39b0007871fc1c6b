#include "query/name_learning.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "compute/dense.h"
#include "concepts/naming.h"
#include "concepts/vocabulary.h"
#include "query/names.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::Row;
using index::Snapshot;

// Collects the terms in each row's metadata. Dead rows get an empty entry, to keep the numbering.
concepts::Terms terms_of(const Snapshot& snapshot, const NamingOptions& options, const compute::Job& job) {
  std::vector<std::pair<std::string, bool>> fields;
  fields.reserve(options.values.size() + options.words.size());
  for (const auto& field : options.values)
    fields.emplace_back(find_field(snapshot, field, ErrorCode::kInvalidArgument), false);
  for (const auto& field : options.words)
    fields.emplace_back(find_field(snapshot, field, ErrorCode::kInvalidArgument), true);

  concepts::Terms terms;
  for (Row row = 0; row < snapshot.rows(); ++row) {
    Metadata meta;
    if (snapshot.is_live(row)) (meta = snapshot.meta(row)).emplace("", std::string(snapshot.id(row)));
    for (const auto& [field, words] : fields) {
      const auto value = meta.find(field);
      if (value == meta.end()) continue;
      const auto add = [&](const std::string& term) {
        terms.add(term, words ? NameOrigin::kWords : NameOrigin::kValues);
      };
      words ? concepts::for_each_word(value->second, add) : concepts::for_each_value(field, value->second, add);
    }
    terms.finish_item();
    if (row % 16384 == 0 || row + 1 == snapshot.rows()) job.report("reading metadata", row + 1, snapshot.rows());
  }
  return terms;
}

// Assigns each item its nearest words of the vocabulary as terms.
concepts::Terms terms_of(const Snapshot& snapshot, std::span<const Word> words, const concepts::Vocabulary& vocabulary,
                         const compute::Job& job) {
  const std::size_t count = vocabulary.borne();
  const float length = snapshot.manifest.metric == Metric::kCosine ? 1 : 0;
  std::vector<std::uint32_t> nearest(snapshot.rows() * count);
  const auto tag = [&](std::size_t first, std::size_t end) {
    compute::Matrix ways(end - first, snapshot.manifest.dimensions);
    for (std::size_t i = 0; i < ways.rows(); ++i) {
      const auto vector = snapshot.vector(static_cast<Row>(first + i));
      compute::combine(concepts::input_scale(vector, length), vector, -1, snapshot.cells->geometry().centre(), ways[i]);
    }
    std::ranges::copy(vocabulary.nearest(ways.view(), count), &nearest[first * count]);
  };
  job.parallel_for(snapshot.rows(), compute::ByteMatrix::kTile, tag, "matching words");
  concepts::Terms terms;
  for (Row row = 0; row < snapshot.rows(); ++row) {
    for (std::size_t i = 0; i < count && snapshot.is_live(row); ++i)
      terms.add(words[nearest[row * count + i]].text, NameOrigin::kVocabulary);
    terms.finish_item();
  }
  return terms;
}

}  // namespace

std::vector<ConceptName> suggest_names(const Snapshot& snapshot, const NamingOptions& options,
                                       const compute::Job& job) {
  const concepts::Space& space = snapshot.sae();
  std::optional<concepts::Vocabulary> vocabulary;
  if (options.vocabulary.empty() == (options.values.empty() && options.words.empty()))
    throw Error(ErrorCode::kInvalidArgument, "learn names from fields or from a vocabulary: give one of them");
  if (!options.vocabulary.empty()) vocabulary.emplace(options.vocabulary, snapshot.manifest.dimensions);
  const concepts::Terms terms =
      vocabulary ? terms_of(snapshot, options.vocabulary, *vocabulary, job) : terms_of(snapshot, options, job);
  // The word nearest to a concept's direction becomes its name only if its strongest items have that word too.
  const auto word_for = [&](std::size_t k) -> std::string_view {
    if (!vocabulary) return {};
    return options.vocabulary[vocabulary->nearest(space.autoencoder().directions().slice(k, k + 1), 1)[0]].text;
  };
  const auto members_of = [&](std::size_t k) {
    concepts::Terms::Members members;
    snapshot.spaces.sae().for_each_member(snapshot, static_cast<ConceptNumber>(k),
                                          [&](Row row, float activation) { members.push_back({activation, row}); });
    std::ranges::stable_sort(members, std::greater{}, &concepts::Terms::Member::activation);
    return members;
  };
  std::vector<ConceptName> names(space.size());
  const auto name_one = [&](std::size_t k, std::size_t /*end*/) {
    const ConceptName& known = space.describe(static_cast<ConceptNumber>(k));
    if (known.name.empty() || known.origin != NameOrigin::kUser)
      names[k] = terms.name_for(members_of(k), word_for(k)).value_or(ConceptName{});
    names[k].number = known.number;
  };
  job.parallel_for(names.size(), 1, name_one, "naming");
  std::erase_if(names, [&](const ConceptName& name) { return name.name.empty() || space.has_chosen_name(name.name); });

  std::map<std::string_view, std::vector<ConceptName*>> by_name;
  for (ConceptName& name : names) by_name[name.name].push_back(&name);
  for (const auto& [text, sharing] : by_name) {
    std::vector<concepts::Terms::Members> members(sharing.size());
    job.parallel_for(sharing.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      members[i] = members_of(sharing[i]->number - space.describe(0).number);
    });
    terms.set_thresholds(sharing, members);
  }
  return names;
}

}  // namespace whyvec::query
