# Leads a command's process group, and kills all that the command started once standard input closes.
#
# $1 is the mark in the command's environment. The node writes the command's id, and a second line if it has exited.

mark=$1

# Both print "ID PARENT GROUP MARKED" for each living process.
from_proc() {
    grep -H ')' /proc/[0-9]*/stat | awk -v guard=$$ -v mark="$mark" '
        {
            split($0, path, "/")
            id = path[3]
            sub(/.*\) /, "")
            state[id] = $1; parent[id] = $2; group[id] = $3; session[id] = $4; began[id] = $20
        }
        END {
            # A daemon, which has a session of its own, may be serving others by now.
            for (id in state)
                if (session[id] == session[guard] && began[id] >= began[guard] && group[id] != guard)
                    suspects = suspects " /proc/" id "/environ"
            # One search for all: the helpers of other guards are suspects too, so one each would multiply.
            search = "exec grep -l " mark suspects
            while (suspects != "" && (search | getline file) > 0) {
                split(file, path, "/")
                marked[path[3]] = 1
            }
            for (id in state)
                if (state[id] != "Z") print id, parent[id], group[id], (id in marked)
        }'
}

from_ps() {
    ps -A -E -ww -o pid= -o ppid= -o pgid= -o state= -o command= |
        awk -v mark="$mark" '$4 !~ /^Z/ { print $1, $2, $3, (index($0, mark) > 0) }'
}

# Prints each process of the run, and any group that it leads. The guard's own are left out.
targets() {
    if [ -r /proc/self/stat ]; then from_proc; else from_ps; fi | awk -v guard=$$ -v child="$child" '
        { parent[$1] = $2; of_run[$1] = $1 == child || $3 == guard || $4 }
        END {
            for (id in parent) {
                found = steps = 0
                for (up = id; up != guard && (up in parent) && steps++ < NR; up = parent[up])
                    if (of_run[up]) found = 1
                if (found && up != guard) print id, "-" id
            }
        }'
}

# A script may signal its own group when it tidies up.
trap '' HUP INT QUIT TERM USR1 USR2 TSTP TTIN TTOU
trap 'kill -s KILL 0' EXIT

read -r child
# The id of a command that has exited may be a stranger's by now.
read -r _ && child= && read -r _

# A process may fork between being listed and being killed.
for _ in 1 2 3; do
    found=$(targets)
    [ -n "$found" ] || break
    # shellcheck disable=SC2086 # It is a list of ids.
    kill -s KILL -- $found
done
