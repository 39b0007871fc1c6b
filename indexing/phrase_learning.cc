#include "indexing/phrase_learning.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <ranges>
#include <unordered_map>

#include "compute/dense.h"
#include "compute/misuse.h"
#include "compute/quantisation/byte_matrix.h"
#include "compute/random.h"
#include "compute/select.h"
#include "concepts/phrase_vectors.h"
#include "indexing/automatic_names.h"
#include "indexing/photo_tags.h"
#include "query/filter/selection.h"

namespace whyvec::indexing {
namespace {

using compute::ByteMatrix;
using compute::Matrix;
using index::Row;
using Phrase = storage::Phrases::Phrase;

constexpr std::size_t kMostItems = 50'000;
constexpr std::size_t kMostText = 12'000'000;   // Bytes.
constexpr std::size_t kMostValues = 6'000'000;  // Phrases from the items, times dimensions.
constexpr std::size_t kCandidates = 160;
constexpr float kLeastAlignment = 0.12F;

// Models of photos are slow, so they get fewer phrases from the items, and fewer photos when they lend their words.
constexpr std::size_t kMostForPhotos = 300;
constexpr std::size_t kMostBorrowing = 1500;

// A word's cosines with photos are far smaller than those with texts. These factors bring them to the same range.
constexpr float kSimilarityGain = 2;
constexpr float kAlignmentGain = 3;

class Learner {
 public:
  Learner(const index::Snapshot& snapshot, const compute::Job& job)
      : snapshot_(snapshot), job_(job), dimensions_(snapshot.manifest.dimensions) {}

  LearnedPhrases run(const EarlierPhrases& earlier, const PhraseEncoder& encoder) {
    result_.phrases.candidates.resize(snapshot_.sae().size());
    result_.phrases.item_mean.resize(dimensions_);
    const bool borrows = static_cast<bool>(encoder.embed_photos);
    const bool has_earlier = earlier.lexicon != nullptr && earlier.lexicon->record().item_mean.size() == dimensions_;
    result_.phrases.for_photos =
        (encoder.embed && encoder.for_photos) || (has_earlier && earlier.lexicon->record().for_photos);
    std::vector<concepts::CountedPhrase> counted = draw_sample(borrows ? kMostBorrowing : kMostItems);
    if (counted.empty() && !encoder.embed && !borrows && (earlier.lexicon == nullptr || earlier.lexicon->size() == 0))
      return result_;
    centre_sample();
    concepts::keep_predictable(counted, items_.view(), job_);
    if (for_photos()) counted.resize(std::min(counted.size(), kMostForPhotos));
    if (has_earlier) propose_earlier(earlier, counted);
    if (borrows) borrow_from(encoder, counted);
    for (const concepts::CountedPhrase& one : counted) proposal_for(one.text).items = one.items;
    if (encoder.embed) embed_with(encoder);
    if (!for_photos()) infer_the_rest(counted);
    std::erase_if(proposals_, [](const Proposal& one) { return compute::dot(one.direction, one.direction) == 0; });
    if (for_photos()) bridge_gap();
    set_thresholds();
    list_candidates();
    result_.names = automatic_names(snapshot_, {rows_, items_.view()}, proposals_, result_.phrases, job_);
    quantise();
    return std::move(result_);
  }

 private:
  bool for_photos() const { return result_.phrases.for_photos; }

  std::vector<concepts::CountedPhrase> draw_sample(std::size_t most) {
    rows_ = query::Selection(snapshot_, query::Filter{}).rows();
    std::ranges::sort(rows_, {}, [&](Row row) { return snapshot_.sequence(row); });  // Whatever the index's layout.
    compute::Random(0).shuffle(rows_);
    std::vector<std::string> texts;
    for (std::size_t bytes = 0; texts.size() < std::min(rows_.size(), most) && bytes < kMostText;) {
      const Row row = rows_[texts.size()];
      texts.push_back(
          concepts::text_of(snapshot_.id(row), snapshot_.meta(row), snapshot_.background->model.text_field));
      bytes += texts.back().size();
    }
    rows_.resize(texts.size());
    job_.report("naming concepts", 0, 0);
    return concepts::recurring_phrases(texts, std::clamp<std::size_t>(kMostValues / dimensions_, 2000, 16'000));
  }

  void centre_sample() {
    storage::Phrases& record = result_.phrases;
    const auto count = static_cast<float>(rows_.size());
    items_ = Matrix(rows_.size(), dimensions_);
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const auto vector = snapshot_.vector(rows_[i]);
      const float scale = concepts::input_scale(vector, snapshot_.manifest.metric == Metric::kCosine ? 1 : 0);
      compute::combine(scale, vector, 0, vector, items_[i]);
      compute::combine(1, record.item_mean, 1 / count, items_[i], record.item_mean);
    }
    double squares = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) squares += compute::squared_distance(items_[i], record.item_mean);
    if (squares > 0) record.spread = static_cast<float>(std::sqrt(squares / count));
    for (std::size_t i = 0; i < rows_.size(); ++i)
      compute::combine(1 / record.spread, items_[i], -1 / record.spread, record.item_mean, items_[i]);
  }

  Proposal& proposal_for(const std::string& text) {
    const auto [entry, is_new] = by_key_.try_emplace(concepts::key_of(text), proposals_.size());
    if (is_new) proposals_.push_back({{.text = text}});
    return proposals_[entry->second];
  }

  void propose_earlier(const EarlierPhrases& earlier, std::span<const concepts::CountedPhrase> counted) {
    const index::Lexicon& lexicon = *earlier.lexicon;
    std::vector<const std::string*> spellings(lexicon.size());
    for (const concepts::CountedPhrase& one : counted) {
      if (const auto known = lexicon.find(one.key)) spellings[*known] = &one.text;
    }
    result_.phrases.model_mean = lexicon.record().model_mean;
    for (index::PhraseNumber p = 0; p < static_cast<index::PhraseNumber>(lexicon.size()); ++p) {
      const bool kept = earlier.keep(lexicon[p]);
      if (!kept && spellings[p] == nullptr) continue;
      Proposal& proposal = proposal_for(lexicon[p].text);
      proposal = {lexicon[p], lexicon.direction(p), {}, kept};
      if (!kept) proposal.phrase.text = *spellings[p];
    }
  }

  void embed_with(const PhraseEncoder& encoder) {
    std::vector<Word> words = encoder.vocabulary ? encoder.vocabulary() : std::vector<Word>();
    for (const Word& word : words)
      proposal_for(word.text).phrase.built_in |= proposal_for(word.text).phrase.text == word.text;
    std::vector<std::string> texts;
    for (const Proposal& one : proposals_) {
      if (!one.phrase.from_model && !one.phrase.built_in) texts.push_back(one.phrase.text);
    }
    constexpr std::size_t kAtOnce = 1024;
    for (std::size_t first = 0; first < texts.size(); first += kAtOnce) {
      job_.report("embedding phrases", first, texts.size());
      const auto some = std::span(texts).subspan(first, std::min(kAtOnce, texts.size() - first));
      std::vector<std::vector<float>> vectors = encoder.embed(some);
      require(vectors.size() == some.size(), "the phrase encoder must return one vector for each phrase");
      for (auto&& [text, vector] : std::views::zip(some, vectors)) words.push_back({text, std::move(vector)});
    }
    // Phrases and items are each centred on their own mean, since a model sets short texts apart from long ones.
    std::vector<float>& mean = result_.phrases.model_mean;
    const bool has_mean = !mean.empty();
    mean.resize(dimensions_);
    for (auto& [text, vector] : words) {
      require(vector.size() == dimensions_ && std::isfinite(compute::dot(vector, vector)),
              std::format("the phrase '{:.100}' needs a finite vector of {} dimensions", text, dimensions_));
      concepts::normalise(vector);
      if (!has_mean) compute::combine(1, mean, 1 / static_cast<float>(words.size()), vector, mean);
    }
    for (auto& [text, vector] : words) {
      Proposal& proposal = proposal_for(text);
      if (proposal.phrase.text != text) continue;
      compute::combine(1, vector, -1, mean, vector);
      concepts::normalise(proposal.direction = std::move(vector));
      proposal.phrase.from_model = true;
      proposal.must_stay = true;  // The model may not be at hand the next time.
    }
  }

  // Another model tags the photos. Its words then get their directions like those of the items' own text.
  void borrow_from(const PhraseEncoder& encoder, std::vector<concepts::CountedPhrase>& counted) {
    constexpr std::size_t kAtOnce = 32;
    std::vector<std::vector<float>> photos;
    for (const auto some : rows_ | std::views::chunk(kAtOnce)) {
      job_.report("looking at the photos", photos.size(), rows_.size());
      const std::vector items(std::from_range,
                              some | std::views::transform([&](Row row) { return snapshot_.meta(row); }));
      photos.append_range(encoder.embed_photos(items) | std::views::as_rvalue);
    }
    require(photos.size() == rows_.size(), "the phrase encoder must return one vector for each item");
    for (concepts::CountedPhrase& tags : tags_of(photos, encoder.vocabulary(), job_)) {
      proposal_for(tags.text).phrase.built_in = true;
      if (!std::ranges::contains(counted, tags.key, &concepts::CountedPhrase::key)) counted.push_back(std::move(tags));
    }
  }

  // Gives each of the model's words the photos that it describes best, and scales the items so that their similarities
  // to words are like those of texts.
  void bridge_gap() {
    const Matrix words =
        compute::gather(proposals_.size(), [&](std::size_t p) { return std::span(proposals_[p].direction); });
    std::vector<float> mean = result_.phrases.item_mean;
    compute::scale(mean, 1 / result_.phrases.spread);
    for (auto&& [one, tagged] : std::views::zip(proposals_, tag_photos(items_.view(), mean, words.view(), job_))) {
      if (one.items.empty()) one.items = std::move(tagged);
    }
    compute::scale(items_.values(), kSimilarityGain);
    result_.phrases.spread /= kSimilarityGain;
  }

  void infer_the_rest(std::span<const concepts::CountedPhrase> counted) {
    const auto is_done = [&](const auto& one) { return proposal_for(one.text).phrase.from_model; };
    if (std::ranges::all_of(counted, is_done)) return;
    const Matrix directions = concepts::inferred_directions(counted, items_.view(), job_);
    for (std::size_t i = 0; i < counted.size(); ++i) {
      if (is_done(counted[i])) continue;
      std::vector<float>& direction = proposal_for(counted[i].text).direction;
      direction.assign_range(directions[i]);
      concepts::normalise(direction);
    }
  }

  // Calls take(i, products) with the products of each of `inputs` with all outputs of `matrix`.
  template <class Take>
  void for_each_product(const ByteMatrix& matrix, compute::MatrixView inputs, const Take& take) const {
    job_.parallel_for(inputs.rows, ByteMatrix::kTile, [&](std::size_t first, std::size_t end) {
      thread_local compute::AlignedVector<float> products;
      products.resize((end - first) * matrix.stride());
      matrix.multiply(inputs.slice(first, end), products.data());
      for (std::size_t i = first; i < end; ++i)
        take(i, std::span(products).subspan((i - first) * matrix.stride(), matrix.stride()));
    });
  }

  // From 0 to about 4, which a phrase in one item of 200 reaches. Commoner ones are no more often true, and say less.
  float commonness(const Proposal& one) const {
    const float share = static_cast<float>(one.items.size()) / static_cast<float>(rows_.size() + 1);
    return std::log1p(std::clamp(12'000 * share, one.phrase.built_in ? 3.0F : 0.0F, 60.0F));
  }

  // An inferred direction is closer to the items than a model's, though it is less accurate.
  float handicap(const Proposal& one) const {
    return one.phrase.from_model || result_.phrases.model_mean.empty() ? 0 : 0.1F;
  }

  // That of the items that have the phrase, or 0 if few have.
  float typical_similarity(const Proposal& one) const {
    const auto some = one.items | std::views::take(32);
    float sum = 0;
    for (const std::uint16_t item : some) sum += compute::dot(one.direction, items_[item]);
    return some.empty() ? 0 : sum / static_cast<float>(some.size());
  }

  // A phrase does not fit the items that are far below those that have it. Common phrases are preferred, because they
  // are more often true. Among texts so are broad ones, whose best matches do not stand far out. Among photos, a word
  // with no strong match is more likely to be in none of them.
  void set_thresholds() {
    constexpr std::size_t kMostCompared = 3000;
    constexpr float kOfTypical = 0.55F;
    const std::size_t count = std::min(rows_.size(), kMostCompared);
    if (count == 0 || proposals_.empty()) return;
    ByteMatrix sample(count, dimensions_);
    for (std::size_t i = 0; i < count; ++i) sample.set(i, items_[i], 0);
    const Matrix directions =
        compute::gather(proposals_.size(), [&](std::size_t i) { return std::span(proposals_[i].direction); });
    for_each_product(sample, directions.view(), [&](std::size_t p, std::span<float> padded) {
      Proposal& one = proposals_[p];
      const index::Fit fit(padded.first(count), static_cast<float>(one.items.size()) / static_cast<float>(rows_.size()),
                           for_photos());
      one.phrase.threshold = std::max(fit.threshold, (for_photos() ? 0.3F : kOfTypical) * typical_similarity(one));
      one.phrase.prior =
          0.06F * commonness(one) + (for_photos() ? 0.3F * fit.peak - 0.3F : -0.25F * fit.peak) - handicap(one);
    });
  }

  void list_candidates() {
    if (proposals_.empty()) return;
    ByteMatrix directions(proposals_.size(), dimensions_);
    std::vector<float> bonuses(proposals_.size());
    for (std::size_t p = 0; p < proposals_.size(); ++p) {
      bonuses[p] = 0.025F * commonness(proposals_[p]) - handicap(proposals_[p]);
      directions.set(p, proposals_[p].direction, bonuses[p]);
    }
    Matrix concepts(snapshot_.sae().autoencoder().directions());
    for (std::size_t k = 0; k < concepts.rows(); ++k) concepts::normalise(concepts[k]);
    if (for_photos()) compute::scale(concepts.values(), kAlignmentGain);
    std::vector<std::vector<std::pair<std::uint32_t, float>>> lists(concepts.rows());
    for_each_product(directions, concepts.view(), [&](std::size_t k, std::span<const float> scores) {
      std::vector<std::uint32_t> best;
      compute::select_largest(scores, kCandidates, 0, 0, best);
      for (const std::uint32_t p : best | std::views::take(kCandidates)) {
        if (scores[p] - bonuses[p] >= kLeastAlignment && !(for_photos() && proposals_[p].items.empty()))
          lists[k].emplace_back(p, scores[p] - bonuses[p]);
      }
    });

    // Only phrases that are some concept's candidate are kept, besides the earlier ones, which filters may be using.
    constexpr std::size_t kDropped = std::numeric_limits<index::PhraseNumber>::max();
    std::vector<std::size_t> numbers(proposals_.size(), kDropped);
    for (const auto& [p, alignment] : lists | std::views::join) proposals_[p].must_stay = true;
    std::size_t kept = 0;
    for (std::size_t p = 0; p < proposals_.size(); ++p) {
      if (!proposals_[p].must_stay || kept == kDropped) continue;
      std::swap(proposals_[kept], proposals_[p]);
      numbers[p] = kept++;
    }
    proposals_.resize(kept);
    for (std::size_t k = 0; k < lists.size(); ++k) {
      for (const auto& [p, alignment] : lists[k]) {
        if (numbers[p] != kDropped)
          result_.phrases.candidates[k].push_back({static_cast<index::PhraseNumber>(numbers[p]), alignment});
      }
    }
  }

  void quantise() {
    storage::Phrases& record = result_.phrases;
    record.directions.resize(proposals_.size() * dimensions_);
    for (auto& [phrase, direction, items, must_stay] : proposals_) {
      auto* bytes = reinterpret_cast<std::int8_t*>(&record.directions[record.phrases.size() * dimensions_]);
      phrase.step = compute::quantise_bytes(direction, bytes);
      record.phrases.push_back(std::move(phrase));
    }
  }

  const index::Snapshot& snapshot_;
  const compute::Job& job_;
  std::size_t dimensions_;
  std::vector<Row> rows_;  // The sample, in random order.
  Matrix items_;           // Its embeddings, centred and divided by their spread.
  std::vector<Proposal> proposals_;
  std::unordered_map<concepts::PhraseKey, std::size_t> by_key_;  // Valid until proposals are removed.
  LearnedPhrases result_;
};

}  // namespace

LearnedPhrases learn_phrases(const index::Snapshot& snapshot, const EarlierPhrases& earlier,
                             const PhraseEncoder& encoder, const compute::Job& job) {
  return Learner(snapshot, job).run(earlier, encoder);
}

}  // namespace whyvec::indexing
