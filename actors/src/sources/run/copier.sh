# Copies a long command's output into parts in this folder, each named for its offset, and removes those that are not kept.
#
# The first part stays, and has at least $1 bytes. So do enough of the last to hold $2 bytes.

head=$1 tail=$2
umask 077
trap '' HUP INT TERM
# If nothing can be written, as on a full disk, the command must still not block or be killed for it.
trap 'exec cat >/dev/null' EXIT

start=0 size=0
set --
# With a block size, dd passes on each read as it comes.
while dd bs=65536 count=64 >>"$start" 2>/dev/null; do
    before=$size
    size=$(($(wc -c <"$start")))
    [ "$size" -gt "$before" ] || break
    [ "$size" -ge "$head" ] || continue
    start=$((start + size)) size=0
    set -- "$@" "$start"
    while [ $# -gt 1 ] && [ $((start - $2)) -ge "$tail" ]; do
        rm -f "$1"
        shift
    done
done
