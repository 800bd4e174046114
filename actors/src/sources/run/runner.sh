# Leads a long command's process group, and records its status, whether or not the node is still there.
#
# $1 is the run's folder, and the rest is the command. Standard error is a file that the node has locked, so that lock
# lasts exactly as long as this shell. The shell says there if a signal killed the command.

# The node sends a line once the watch is stored. Without one, nobody would ever end the command.
if ! read -r _; then
    command -p rm -rf "$1"
    exit
fi

# These are for the command, whose own handlers are not affected.
trap : HUP INT QUIT USR1 USR2 ALRM
trap 'wakeful_is_ending=1' TERM

(
    shift
    exec "$@" </dev/null 2>&1
)
echo "$?" >"$1/status"

# Whoever asked the group to end is giving the rest of it time.
[ -n "${wakeful_is_ending-}" ] || kill -s KILL 0
