#include "driver/pipeline/pipeline.h"

#include "driver/job/messages.h"
#include "driver/pipeline/build_dir.h"
#include "driver/pipeline/graph.h"
#include "driver/pipeline/project.h"
#include "driver/runner/upload_job.h"

namespace kninja {

Pipeline::Pipeline(Request request, ProjectSpec project, Environment environment,
                   std::string program, LockFile lock)
    : request_(std::move(request)),
      project_(std::move(project)),
      environment_(std::make_unique<Environment>(std::move(environment))),
      program_(std::move(program)),
      lock_(std::move(lock)) {}

Expected<Pipeline> Pipeline::prepare(const Request& request, Environment environment,
                                     std::string program) {
  KNINJA_ASSIGN(ProjectSpec project, load_project(request, environment));
  return prepare(request, std::move(project), std::move(environment), std::move(program));
}

Expected<Pipeline> Pipeline::prepare(const Request& request, ProjectSpec project,
                                     Environment environment, std::string program) {
  const std::string graph = read_if_present(request.build_dir + "/build.ninja").value_or("");
  if (!graph.empty() && !graph.starts_with(kGraphMark) &&
      !stamp_of(join_path(request.build_dir, kPrivateFolder))) {
    return usage_error(
        cat("'", request.build_dir,
            "' holds a build.ninja that kninja did not write; choose another folder with -B"));
  }
  KNINJA_ASSIGN(LockFile lock, lock_build_dir(request.build_dir));
  Pipeline pipeline(request, std::move(project), std::move(environment), std::move(program),
                    std::move(lock));
  KNINJA_ASSIGN(pipeline.planner_,
                Planner::create(request, pipeline.project_, *pipeline.environment_));
  return pipeline;
}

Error Pipeline::plan() {
  KNINJA_ASSIGN(plan_, planner_->plan());
  if (std::string warning = noexec_warning(request_.build_dir); !warning.empty())
    plan_.cached.messages.push_back(std::move(warning));
  return write_compile_commands(planner_->context(), planner_->actions(), project_.is_part);
}

Error Pipeline::plan_comparison() {
  KNINJA_ASSIGN(plan_, planner_->plan_comparison());
  return Error::success();
}

Expected<bool> Pipeline::plan_and_write(const Environment& remembered, bool with_edges) {
  KNINJA_TRY(save_request(request_, project_, remembered));
  KNINJA_TRY(plan());
  Plan finished{.targets = plan_.targets};
  for (Target& target : finished.targets) target.job.clear();
  return write_if_changed(
      request_.build_dir + "/build.ninja",
      standalone_graph(with_edges ? plan_ : finished, program_, planner_->context().jobs));
}

/// Ninja stops short of the upload when a step fails, but what did compile is worth sharing.
Error Pipeline::upload_after_failure(const Listener& listener) const {
  if (is_file(join_path(request_.build_dir, result_file(kUploadJob))) ||
      (listener.stop != nullptr && *listener.stop))
    return Error::success();
  KNINJA_ASSIGN(const UploadJob job,
                read_work_file<UploadJob>(join_path(request_.build_dir, job_file(kUploadJob))));
  JobResult result;
  KNINJA_TRY(run_upload_job(job, {}, result));
  listener.on_result(plan_.edges.back(), result);
  return Error::success();
}

Error Pipeline::run(const Listener& listener) const {
  if (plan_.edges.empty()) return Error::success();
  Error error = run_ninja(plan_, planner_->context(), program_, *environment_, lock_, listener);
  if (!error && plan_.edges.back().uploads()) error = upload_after_failure(listener);
  remove_tree(join_path(request_.build_dir, kWorkFolder));
  return error;
}

}  // namespace kninja
