# shellcheck shell=bash
# Commands and options come from gcache's own help, so they are those of the installed version.
_gcache() {
  local word=${COMP_WORDS[COMP_CWORD]} command=("${COMP_WORDS[@]:1:COMP_CWORD > 1}") choices="" before
  COMPREPLY=()
  for before in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    # The rest belongs to another program.
    [[ $before == -- ]] && return
  done
  case ${command[0]:-} in ptxas | *cc | *++ | clang* | */*) return ;; esac
  if [[ ${command[0]:-} == gbench && $COMP_CWORD -gt 2 && ${COMP_WORDS[2]} != -* ]]; then
    command+=("${COMP_WORDS[2]}")
  fi
  case ${COMP_WORDS[COMP_CWORD - 1]}:$word in
    --ld-mode:*) choices="ca cg cs lu cv nc no_allocate" ;;
    --st-mode:*) choices="wb cg cs wt" ;;
    --emit:*) choices="cubin ptx ltoir" ;;
    *:-*) choices=$(gcache "${command[@]}" --help 2>/dev/null | sed '/^Examples:/,$d' | grep -o -e '--[a-z-]\+') ;;
    gbench:*) choices="modes $(gcache gbench --help | sed -n '/^Also/,$s/^  gcache gbench \([a-z]*\) .*/\1/p')" ;;
    *) ((COMP_CWORD == 1)) && choices=$(gcache --help | sed -n '/^Commands:/,/^$/s/^  *\([a-z]*\) .*/\1/p') ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _gcache gcache
