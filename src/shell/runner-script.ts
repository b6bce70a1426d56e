/** The runner inherits one socket for each command that it can run at once, at these descriptors. */
export const CHANNEL_FDS = Array.from({ length: 24 }, (_, at) => 4 + at);

/**
 * The process that starts commands, inside the sandbox where there is one. It is bash because bash starts in a
 * millisecond and forks cheaply, and it keeps to what bash 3.2 can do, which is a Mac's. It reads `verb id argument`
 * lines and reports `id event value` lines.
 *
 * `open` forks a watcher and a relay ahead of the command, whose NUL-ended text then comes on its channel. The command
 * writes to an unnamed pipe, since a socket can't be opened as /dev/stderr and a file would be truncated by that. The
 * relay copies the pipe to the channel, and ends the copy with a byte 255 and the runner's mark.
 *
 * Each command gets its own process group, and its watcher stays as long as the group does. When Kerf goes, even by
 * SIGKILL, the input closes and every watcher ends its group. A watcher that polls also reports each round, and stops
 * once nobody reads that, so it can't outlast Kerf even if the runner was killed. Job control is on at each `&`:
 * without it the child ignores SIGINT and SIGQUIT, which bash 3.2 can't undo. A group of zombies counts as gone, since
 * a container's first process may never reap them.
 */
export const RUNNER_SCRIPT = String.raw`
kerf_bash=$1 kerf_cat=$2 kerf_control=$3 kerf_mark=$4 kerf_root=$5
leave_channels() { exec ${CHANNEL_FDS.map((fd) => `${fd}>&-`).join(" ")}; }
lives() {
  kill -0 -- "-$1" || return
  [ -e /proc/self/stat ] || return 0
  command -p grep -qsE "\) [^Z] [0-9]+ $1 " /proc/[0-9]*/stat || [ $? != 1 ]
}
watch() {
  leave_channels
  IFS= read -r -d '' kerf_text || exit
  set -m
  (cd -- "$kerf_root" && KERF_COMMAND=$kerf_mark.$1. exec -a bash "$kerf_bash" -c -- "$kerf_text") </dev/null 2>&1 3>&- &
  group=$!
  set +m
  exec >&3
  trap 'kill -KILL -- "-$group"; exit' HUP
  trap '' PIPE TERM
  echo "$1 started $group"
  wait "$group"
  status=$?
  if kill -0 -- "-$group"; then echo "$1 lingers 1"; fi
  echo "$1 exited $status"
  pause=0.02
  while lives "$group"; do
    echo "$1 waits 1" || { kill -KILL -- "-$group"; exit; }
    command -p sleep $pause & wait $! || sleep $pause
    case $pause in 0.02) pause=0.05 ;; *) pause=0.2 ;; esac
  done
  echo "$1 gone 1"
}
relay() {
  leave_channels
  trap '' TERM
  "$kerf_cat"
  printf '\377%s' "$kerf_mark"
}
trap 'for job in $(jobs -rp); do kill -HUP -- "-$job"; done' EXIT
if (: >"$kerf_control/canary") 2>/dev/null; then echo "0 ready open"; else echo "0 ready confined"; fi
exec 2>/dev/null 3>&1
set -m
while read -r kerf_verb kerf_id kerf_argument; do
  case $kerf_verb in
    open) watch "$kerf_id" <&"$kerf_argument" | relay >&"$kerf_argument" 3>&- & ;;
    signal) kill "-$kerf_argument" -- "-$kerf_id" ;;
  esac
done
`;
