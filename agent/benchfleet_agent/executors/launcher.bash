# A container's first process. It starts and times commands as launcher.py does, with bash alone.
# It talks to container_launcher.py through the named pipes beside it.

# `kill -1` below must reach the container's processes, and no others.
if (($$ != 1)); then
    echo "the container has no PID namespace of its own" >&2
    exit 1
fi
bench_control=${0%/*}
exec 3<"$bench_control/requests" 4>"$bench_control/replies" 5<>"$bench_control/gate" \
    6>"$bench_control/stdout" 7>"$bench_control/stderr"
umask "$1"
set -m # Or commands would ignore INT and QUIT.
TIMEFORMAT='%6R %6U %6S'

receive() {
    LC_ALL=C IFS= read -r -d '' -u 3 "$1"
}

others_run() {
    kill -0 -1 2>/dev/null
}

stop_others() {
    local naps=$(($1 * 50))
    kill -TERM -1 2>/dev/null
    kill -CONT -1 2>/dev/null
    while others_run && ((naps > -250)); do
        ((naps-- > 0)) || kill -KILL -1 2>/dev/null
        read -r -t 0.02 -u 5 _
    done
}

become_command() {
    cd -- "$bench_directory" && export "${bench_variables[@]}" &&
        BENCH_THEN=$BASH_ENV BASH_ENV=$bench_control/gate.bash BENCH_READY=4 BENCH_GATE=5 \
            exec "$BASH" --noprofile --norc -eo pipefail -c "$bench_script"
    printf . >&4
    read -r -u 5 _
    exit 127
}

trap 'stop_others "$2"; exit' TERM
printf . >&4
while receive bench_directory && receive bench_stderr && receive bench_script; do
    bench_variables=(BENCH_THEN=)
    while receive bench_variable && [[ $bench_variable ]]; do
        bench_variables+=("$bench_variable")
    done
    become_command </dev/null >&6 2>&"$bench_stderr" 3<&- 6>&- 7>&- &
    receive _ || break
    {
        time {
            bench_start=$EPOCHREALTIME
            echo >&5
            wait $!
            bench_code=$? bench_end=$EPOCHREALTIME
        } 2>/dev/null
    } 2>&4
    bench_left=0
    if others_run; then
        bench_left=1
        stop_others "$3"
    fi
    echo "$bench_code $bench_left $bench_start $bench_end" >&4
done
