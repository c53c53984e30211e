// Added to Go's package testing by an overlay, so that each benchmark also reports its CPU time.
// benchfleet-go-overlay renames the three methods that this file wraps.

package testing

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
)

// CPU time in nanoseconds.
type benchfleetCPU struct{ process, thread int64 }

// Only one benchmark is timed at once.
var benchfleetStarted, benchfleetTotal benchfleetCPU

// In a trial, the benchmark keeps to one thread, so that the work of other goroutines shows.
var benchfleetTrial = os.Getenv("BENCH_GO_TRIAL") != ""

// Go samples 100 times a second, unless a rate is set before the profile starts.
func init() {
	if rate, err := strconv.Atoi(os.Getenv("BENCH_PROFILE_RATE")); err == nil {
		runtime.SetCPUProfileRate(rate)
	}
}

func benchfleetNow() benchfleetCPU {
	read := func(who int) int64 {
		var usage syscall.Rusage
		syscall.Getrusage(who, &usage)
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	// The process comes first, since reading it brings the thread's count up to date.
	return benchfleetCPU{read(syscall.RUSAGE_SELF), read(syscall.RUSAGE_THREAD)}
}

func (b *B) StartTimer() {
	if !b.timerOn {
		if benchfleetTrial {
			runtime.LockOSThread()
		}
		b.ownStartTimer()
		benchfleetStarted = benchfleetNow()
	}
}

func (b *B) StopTimer() {
	if b.timerOn {
		now := benchfleetNow()
		benchfleetTotal.process += now.process - benchfleetStarted.process
		benchfleetTotal.thread += now.thread - benchfleetStarted.thread
		b.ownStopTimer()
	}
	if total := benchfleetTotal; b.N > 0 && total.process > 0 {
		b.ReportMetric(float64(total.process)/float64(b.N), "benchfleet-cpu-ns/op")
		if benchfleetTrial {
			b.ReportMetric(1-float64(total.thread)/float64(total.process), "other-threads")
		}
	}
}

func (b *B) ResetTimer() {
	b.ownResetTimer()
	benchfleetStarted, benchfleetTotal = benchfleetNow(), benchfleetCPU{}
}
