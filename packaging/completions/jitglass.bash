# shellcheck shell=bash
# Completion for bash. jitglass itself says what may come next.

# Completes the command line after `--` as that program would have it.
_jitglass_program() {
	local first=1
	while [[ ${COMP_WORDS[first - 1]} != -- ]]; do
		((first++))
	done
	if declare -F _command_offset >/dev/null; then
		_command_offset "$first"
	elif ((first == COMP_CWORD)); then
		mapfile -t COMPREPLY < <(compgen -c -- "$1")
	else
		compopt -o default
	fi
}

_jitglass() {
	local tool=${1/#\~/$HOME} current=$2 word words=() answer=()
	# bash splits --syntax=att into three words.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == = ]] || words+=("$word")
	done
	mapfile -t answer < <("$tool" --complete "${words[@]}" "$current" 2>/dev/null | cut -f1)
	COMPREPLY=()
	case ${answer[0]:-} in
	words) mapfile -t COMPREPLY < <(compgen -W "${answer[*]:1}" -- "$current") ;;
	folder) compopt -o dirnames ;;
	file) compopt -o default ;;
	program) _jitglass_program "$current" ;;
	target)
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -f -- "$current")
		;;&
	target | process)
		[[ $current == *[^0-9]* ]] || mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(
			"$tool" ps 2>/dev/null | sed -nE 's/^ {0,6}([0-9]+) .*/\1/p' | grep "^$current"
		)
		;;
	esac
}

complete -F _jitglass jitglass
