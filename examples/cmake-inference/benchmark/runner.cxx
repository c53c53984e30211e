// Stands in for an inference harness on a GPU, and prints its table. It computes on the CPU.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "session.hxx"

struct Model {
  const char* name;
  int width, layers;
};
constexpr int kMaxWidth = 256;
constexpr Model kModels[] = {{"mlp_w32_l4", 32, 4}, {"mlp_w256_l2", 256, 2}, {"mlp_w64_l2", 64, 2}};

template <typename Work>
double milliseconds_each(int times, Work work) {
  timespec start, end;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &start);
  for (int i = 0; i < times; ++i) work();
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &end);
  return ((end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6) / times;
}

void transfer(volatile float* to, const float* from, int count) {
  for (int i = 0; i < count; ++i) to[i] = from[i];
}

int measure(const Model& model, int warmup, int iterations) {
  Session session(model.width, model.layers);
  if (!session.load()) return EXIT_FAILURE;
  float input[kMaxWidth], output[kMaxWidth], *device = session.activations();
  for (float& each : input) each = 1;

  double in = milliseconds_each(iterations, [&] { transfer(device, input, model.width); });
  for (int i = 0; i < warmup; ++i) session.infer();
  double infer = milliseconds_each(iterations, [&] { session.infer(); });
  double out = milliseconds_each(iterations, [&] { transfer(output, device, model.width); });

  constexpr double kMiB = double(sizeof(float)) / (1 << 20);
  double pool = kPoolFloats * kMiB, used = session.used_floats() * kMiB, free = pool - used;
  printf("%-48s %14.4f %14.4f %15.4f %16.1f %10.2f %10.2f %10.2f %11.2f %10.2f %12.2f\n",
         model.name, infer, in, out, 1000 / infer, pool, used, free, free, 0., pool);
  return EXIT_SUCCESS;
}

// So that a model which crashes takes no other with it.
bool measure_in_own_process(const Model& model, int warmup, int iterations) {
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) exit(measure(model, warmup, iterations));
  int status;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

int main(int argc, char** argv) {
  int warmup = 5, iterations = 100;
  for (int option; (option = getopt(argc, argv, "w:n:")) != -1;) {
    if (option == '?') return 2;
    (option == 'w' ? warmup : iterations) = atoi(optarg);
  }

  char rule[181] = {};
  memset(rule, '-', sizeof rule - 1);
  printf("=== Inference Benchmark ===\n");
  printf("Backend: CPU  |  Warmup: %d  |  Iterations: %d\n\n", warmup, iterations);
  printf("%-48s %14s %14s %15s %16s %10s %10s %10s %11s %10s %12s\n%s\n", "Model", "infer(ms)",
         "in_xfer(ms)", "out_xfer(ms)", "Throughput(i/s)", "Pool(MB)", "Used(MB)", "Free(MB)",
         "Largest(MB)", "Frag(%)", "PeakGPU(MB)", rule);

  int code = EXIT_SUCCESS;
  for (const Model& model : kModels) {
    if (measure_in_own_process(model, warmup, iterations)) continue;
    fprintf(stderr, "[ERROR] %s failed\n", model.name);
    code = EXIT_FAILURE;
  }
  return code;
}
