// Preloaded into a Criterion program that runs one benchmark. It makes Rust's clock stand still
// while the benchmark is off its core, so that Criterion reports CPU time.
//
// Criterion's progress lines tell the phases apart. During the warm-up, the clock also runs
// $BENCH_CRITERION_SPEED times too fast. Criterion then plans that many times fewer calls, which
// shortens the run even where it takes only whole seconds, or where a benchmark sets its own time.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000
// Asking for CPU time takes a system call. A shorter gap between readings holds no switch of sides.
#define LONG_GAP 50000
// Criterion times each sample twice. With fewer readings, the benchmark has a clock of its own.
#define READINGS_IN_A_SAMPLE 4

typedef struct { int64_t wall, thread, process, sleeps; } Times;

static int (*real_clock)(clockid_t, struct timespec *);
static __thread bool in_phase;
static bool is_trial;
static double speed;
static Times started, measured;
static int64_t off_core, latest_wall, latest_shown, readings, samples;

static int read_real(clockid_t clock, struct timespec *time) {
    if (!real_clock) real_clock = dlsym(RTLD_NEXT, "clock_gettime");
    return real_clock(clock, time);
}

static int64_t now(clockid_t clock) {
    struct timespec time;
    read_real(clock, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

static Times since(Times start) {
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (Times){now(CLOCK_MONOTONIC) - start.wall, now(CLOCK_THREAD_CPUTIME_ID) - start.thread,
                   now(CLOCK_PROCESS_CPUTIME_ID) - start.process, usage.ru_nvcsw - start.sleeps};
}

static void start_phase(double its_speed) {
    is_trial = getenv("BENCH_CRITERION_TRIAL");
    speed = its_speed;
    started = since((Times){0});
    off_core = latest_shown = readings = 0;
    in_phase = true;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!in_phase || clock != CLOCK_MONOTONIC) return read_real(clock, time);
    int64_t wall = now(CLOCK_MONOTONIC) - started.wall;
    // A trial keeps wall time, since it must see whether the benchmark waits.
    if (!is_trial && (!readings || wall - latest_wall > LONG_GAP))
        off_core = wall - (now(CLOCK_THREAD_CPUTIME_ID) - started.thread);
    latest_wall = wall;
    readings++;
    int64_t shown = started.wall + (int64_t)((wall - off_core) * speed);
    if (shown > latest_shown) latest_shown = shown;
    *time = (struct timespec){latest_shown / SECOND, latest_shown % SECOND};
    return 0;
}

static const char *after(const char *line, size_t size, const char *words) {
    const char *found = memmem(line, size, words, strlen(words));
    return found ? found + strlen(words) : NULL;
}

ssize_t write(int file, const void *line, size_t size) {
    if (file <= STDERR_FILENO && after(line, size, "Benchmarking ")) {
        if (after(line, size, ": Warming up for ")) {
            start_phase(atol(getenv("BENCH_CRITERION_SPEED") ?: "1"));
        } else if (after(line, size, " samples in estimated ")) {
            samples = atol(after(line, size, ": Collecting ") ?: "0");
            start_phase(1);
        } else if (in_phase && after(line, size, ": Analyzing")) {
            measured = since(started);
            in_phase = false;
        }
    }
    return syscall(SYS_write, file, line, size);
}

__attribute__((destructor)) static void report(void) {
    if (!measured.thread || readings < READINGS_IN_A_SAMPLE * samples) return;
    // A thread that never slept has lost its core only to other processes, which is no waiting.
    double on_core = is_trial && measured.sleeps ? (double)measured.thread / measured.wall : 1;
    dprintf(STDOUT_FILENO, "benchfleet: %d ppm on the core\n", (int)(1e6 * on_core));
    if (!is_trial) return;
    double own = (double)measured.thread / measured.process;
    dprintf(STDOUT_FILENO, "benchfleet: %d ppm on other threads\n", own < 1 ? (int)(1e6 * (1 - own)) : 0);
}
