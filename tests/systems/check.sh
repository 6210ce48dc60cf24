#!/bin/sh
# Tries the tarball in /opt/waitgraph on /opt/hangs, as whoever runs this. It needs only BusyBox.
# Takes the commands to try, of run, orphan, attach, library and core.
PATH=/opt/waitgraph/bin:$PATH
cd "$(mktemp -d)" || exit
failures=0

# Takes a status, a text that the output must have, and the command.
expect() {
  status=$1 text=$2
  shift 2
  "$@" >output 2>&1
  result=$?
  [ $result = "$status" ] && { [ -z "$text" ] || grep -q "$text" output; } && return
  cat output
  echo "This gave $result, and should have given $status and said \"$text\": $*"
  failures=$((failures + 1))
}

start_deadlock() {
  /opt/hangs deadlocks &
  until [ "$(cat /proc/$!/task/*/stat | grep -c ') S ')" = 3 ]; do sleep 1; done
}

for command in "$@"; do
  case $command in
    run)
      expect 7 "" waitgraph run -- /opt/hangs passes
      expect 66 "Deposit *hangs.c" waitgraph run -o report.json -- /opt/hangs deadlocks
      expect 66 "Reconcile *hangs.c" waitgraph show report.json
      expect 134 "mutex audit" env LD_PRELOAD="$(waitgraph shim-path)" sh -c '/opt/hangs deadlocks; exit'
      expect 66 "stall" waitgraph run --timeout 3 -- sleep 1000
      ;;
    orphan) expect 66 "joining" waitgraph run -- sh -c '/opt/hangs orphans | cat' ;;
    library)
      expect 0 "found deadlock" /opt/summarise report.json
      expect 0 "error: missing.json" /opt/summarise missing.json
      ;;
    attach)
      start_deadlock
      expect 66 "joining" waitgraph attach $!
      kill $!
      ;;
    core)
      # shellcheck disable=SC3045
      ulimit -c unlimited
      start_deadlock
      kill -ABRT $!
      wait
      expect 66 "joining" waitgraph show core*
      printf "\ncore: %s\n" "$(gzip -c core* | base64 -w 0)" # The firmware leaves a line unfinished.
      ;;
  esac
done
[ $failures = 0 ] && echo "All passed, as user $(id -u)."
