#compdef tenon
# Completion of tenon for zsh. Load it, after compinit, with: source <(tenon completion zsh)
_tenon() {
  local line
  local -a lines whole open
  lines=("${(@f)$(${~words[1]} __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}")
  case $lines[1] in
    files) compset -P '-*='; _files ;;
    folders) compset -P '-*='; _files -/ ;;
    words)
      for line in "${(@)lines[2,-1]}"; do
        if [[ $line == *: ]]; then open+=("$line"); else whole+=("${${line//:/\\:}/$'\t'/:}"); fi
      done
      _describe tenon whole
      compadd -S '' -a open
      ;;
  esac
}
if [[ $funcstack[1] == _tenon ]]; then _tenon; else compdef _tenon tenon; fi
