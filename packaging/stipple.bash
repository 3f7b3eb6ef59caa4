# shellcheck shell=bash
# Bash completion for stipple. It reads the program's own help, so the two cannot disagree.

_stipple() {
    local word=$2 previous=$3 command='' choices='' at
    for ((at = 1; at < COMP_CWORD; at++)); do
        case ${COMP_WORDS[at]} in
        --db | --threads) ((at++)) ;;
        -*) ;;
        *) command=${COMP_WORDS[at]} && break ;;
        esac
    done

    if [[ $word == -* ]]; then
        choices=$("$1" help "$command" | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
    elif [[ $previous == --descriptor ]]; then
        choices="sdpf2 sdpf pca-bow pca-bow-dog"
    elif [[ $previous == --label-from ]]; then
        choices="folder none"
    elif [[ $previous == label && $command == label ]]; then
        choices="add remove rename list"
    elif [[ -z $command && $previous != --db && $previous != --threads ]]; then
        choices=$("$1" help | sed -nE 's/^  ([a-z]+)  .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _stipple stipple
