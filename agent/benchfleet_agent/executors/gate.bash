# Sourced through BASH_ENV before each command: says that bash is up, and waits for the clock to start.
printf . >&"$BENCH_READY"
read -r -u "$BENCH_GATE" _
eval "exec $BENCH_READY>&- $BENCH_GATE>&-"
unset BENCH_READY BENCH_GATE BASH_ENV
if [[ -f $BENCH_THEN ]]; then
    export BASH_ENV=$BENCH_THEN
    source "$BASH_ENV"
fi
unset BENCH_THEN
