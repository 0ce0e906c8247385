// Which steps read so little that a cluster can run them, and how they are sent.
#pragma once

#include "driver/steps/nvcc_steps.h"
#include "rules/steps/step.h"

namespace kninja {

/// By its last time, or else by the size of its input.
bool is_worth_sending(const Step& step, const PastCompile& expected);

/// Offers one of a GPU compiler's steps to the cluster, if it is heavy and self-contained.
/// `setting` is how it would run here.
Expected<Placement> send_step(Cluster& cluster, const StepCall& call, const Step& step,
                              const Process& setting, const PastCompile& expected);

/// A call of gcc or clang, for C or C++.
struct TextCall {
  const Process& process;
  Family family;
  Language language;
  const std::string& scratch;
  PastCompile expected;  ///< Its time is 0 if that is not known.
  std::string name = "compile";
};

/// Preprocesses here, in `slot`, and has the cluster compile the text. Without a run the call is to
/// be made here, and `slot` is held again.
Expected<Placement> send_compile(const TextCall& call, StepMeans& means, std::optional<Slot>& slot);

}  // namespace kninja
