# Completion of tenon for bash. Load it with: source <(tenon completion bash)
_tenon() {
  local typed=${COMP_LINE:0:COMP_POINT} words kind word
  read -ra words <<<"$typed"
  [[ $typed == *[[:space:]] ]] && words+=("")
  # Bash replaces only what follows the last ":" or "=" of a word.
  local kept=${words[${#words[@]} - 1]%"$2"}
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("${word#"$kept"}"); done
  } < <("${1/#\~/$HOME}" __complete "${words[@]:1}" 2>/dev/null)
  case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    words) [[ ${COMPREPLY[0]-} == *: ]] && compopt -o nospace ;;
  esac 2>/dev/null
  return 0
}
complete -F _tenon tenon
