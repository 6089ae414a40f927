# shellcheck shell=bash
# Completion for physbuf(1). It does not need the bash-completion package.

_physbuf() {
	local line=${COMP_LINE:0:COMP_POINT} verb='' choices='' prefix='' word previous shown
	local takes_files='^(copy|record|replay)$'
	local -a words

	# COMP_WORDS splits a spec at its ':'.
	read -ra words <<<"$line."
	word=${words[-1]%.}
	previous=${words[-2]}
	for verb in "${words[@]:1:${#words[@]}-2}" ''; do
		[[ $verb = -* || $verb = help ]] || break
	done

	COMPREPLY=()
	case $verb/$previous/$word in
	*/--size/* | */--dma-bits/* | */--rotate/* | */--readers/* | */--header/*) return ;;
	*/--check/*)
		mapfile -t COMPREPLY < <(compgen -f -- "$word")
		compopt -o filenames 2>/dev/null
		return
		;;
	*/--group/*) choices=$(compgen -g) ;;
	*/--rate/*) choices=real ;;
	*/--memory/*) choices='huge: anon: reserved dax: file:' ;;
	*/--pid/*) choices=$(cd /proc && echo [0-9]*) ;;
	*/--device/*) choices=$(cd /sys/bus/pci/devices 2>/dev/null && echo *) ;;
	/*/-*) choices='--help --version --json' ;;
	/*) choices='info why doctor reserve copy bench ls rm top record replay' ;;
	info/*/-*) choices='--device --all --json --help' ;;
	why/*/-*) choices='--pid --json --help' ;;
	doctor/*) choices='--no-gpu --json --help' ;;
	reserve/*) choices='--dax --huge --group --setup --check --dma-bits --json --help' ;;
	copy/*/-*) choices='--size --short --json --help' ;;
	bench/*/-*) choices='--write --force --size --stream --no-gpu --json --help' ;;
	ls/* | top/*/-*) choices='--json --help' ;;
	rm/*/-*) choices='--force --json --help' ;;
	record/*/-*) choices='--wait --oldest --size --rotate --lossy --force --json --help' ;;
	replay/*/-*) choices='--readers --rate --loop --memory --header --json --help' ;;
	rm/*) choices=$(physbuf ls 2>/dev/null | awk 'NF && $2 != "OWNER" { print $1 }') ;;
	top/* | record/*)
		choices=$(physbuf ls 2>/dev/null | awk 'on { print $1 } /^RING +OWNER/ { on = 1 }')
		;;
	replay/*) ;;
	*) choices='huge: anon: reserved dax: file: dmaheap: gpu:' ;;
	esac

	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
	if [[ $word = file:* || $word = dax:* ]]; then
		prefix=${word%%:*}:
		mapfile -t COMPREPLY < <(compgen -f -P "$prefix" -- "${word#*:}")
	elif [[ $verb =~ $takes_files && $word != -* && ! $previous =~ ^--(rate|memory)$ ]]; then
		mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
	fi
	[[ ! $verb =~ $takes_files && -z $prefix ]] || compopt -o filenames 2>/dev/null
	if [[ ${#COMPREPLY[@]} = 1 && ${COMPREPLY[0]} = *: ]]; then
		compopt +o filenames -o nospace 2>/dev/null
	fi

	# Readline replaces only what follows the last ':'.
	if [[ $word = *:* && $COMP_WORDBREAKS = *:* ]]; then
		shown=${word%:*}:
		COMPREPLY=("${COMPREPLY[@]#"$shown"}")
	fi
}

complete -F _physbuf physbuf
