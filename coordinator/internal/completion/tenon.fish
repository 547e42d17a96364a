# Completion of tenon for fish. Load it with: tenon completion fish | source
function __tenon_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$word" 2>/dev/null)
    switch "$lines[1]"
        case files
            __fish_complete_path "$word"
        case folders
            __fish_complete_directories "$word"
        case words
            string join \n -- $lines[2..]
    end
end
complete -c tenon -f -a '(__tenon_complete)'
