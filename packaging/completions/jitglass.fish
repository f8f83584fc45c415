# Completion for fish. jitglass itself says what may come next.

function __jitglass_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l tool (string replace -r '^~' -- $HOME $words[1])
    set -e words[1]
    set -l answer ($tool --complete $words "$current" 2>/dev/null)

    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case file folder target
            # The name of no command gets fish's own completion of files, after --output= too.
            complete -C "__jitglass_files $current"
        case program
            set -e words[1..(contains -i -- -- $words)]
            complete -C (string join ' ' -- (string escape -- $words) "$current")
    end
    if contains -- "$answer[1]" target process; and string match -qr '^\d*$' -- "$current"
        $tool ps 2>/dev/null | string replace -rf '^ {0,6}(\d+) +' '$1\t' | string replace -ra ' +' ' '
    end
end

complete -c jitglass -f -a '(__jitglass_complete)'
