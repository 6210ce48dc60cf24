# Completion for bash. The options come from --help, so they are always those of the installed tool.
_waitgraph() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]}
  local help choices i
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <(compgen -W 'run provoke attach show cluster shim-path --help --version' -- "$word")
    return
  fi
  for ((i = 2; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] || continue
    ((i + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    return
  done
  help=$("$1" "$command" --help 2>/dev/null)
  # What the previous word takes, if it is an option that takes anything.
  choices=$(awk -v option="$previous" '$1 ~ /^-/ && index("," $1 ",", "," option ",") && /^  [^ ]+ [^ ]/ { print $2 }' <<<"$help")
  if [[ $choices == *'|'* ]]; then
    choices=${choices//|/ }
  elif [[ -n $choices ]]; then
    return
  elif [[ $word == -* ]]; then
    choices=$(awk '$1 ~ /^-/ { gsub(",", " ", $1); print $1 }' <<<"$help")
  elif [[ $command == attach ]]; then
    choices=$(cd /proc && echo [0-9]*)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _waitgraph waitgraph
