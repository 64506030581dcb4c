package execprobe

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/healthbridge/healthbridge/internal/injector/podspec"
)

// MaxScript is far more than one command needs. The parser recurses without a limit of its own.
const MaxScript = 16 << 10

var (
	errNotSimple = errors.New("its script is more than one simple command (a pipeline, list, loop, assignment or redirection); run grpc_health_probe alone")
	errExpansion = errors.New("it needs the shell to run a command, match files or compute a value; write the value out, or use a plain ${NAME}")
)

// shellScript returns the script of `sh -c SCRIPT`. It allows the options that leave one command's meaning alone.
func shellScript(words []string) (string, bool) {
	if !slices.Contains([]string{"sh", "bash", "ash", "dash"}, path.Base(words[0])) {
		return "", false
	}
	inline := false
	for _, word := range words[1:] {
		options, isOption := strings.CutPrefix(word, "-")
		switch {
		case !isOption:
			return word, inline
		case word != "--" && strings.Trim(options, "ceux") != "":
			return "", false
		}
		inline = inline || strings.Contains(options, "c")
	}
	return "", false
}

// simpleCommand returns the words of a script that is one command. There is at least one.
func simpleCommand(script string, env *podspec.Env) ([]podspec.Text, error) {
	words, err := Split(script, env)
	if len(words) > 0 && words[0].Is("exec") {
		words = words[1:]
	}
	if err == nil && len(words) == 0 {
		err = errNotSimple
	}
	return words, err
}

// Split returns the words of one simple shell command, with quotes removed and the variables of env expanded.
func Split(script string, env *podspec.Env) ([]podspec.Text, error) {
	if len(script) > MaxScript {
		return nil, fmt.Errorf("its script is over %d KiB; run grpc_health_probe alone", MaxScript>>10)
	}
	// The parser skips these, and a real shell does not.
	if strings.ContainsAny(script, "\r\x00") {
		return nil, errors.New("its script holds a carriage return or a NUL, which a shell takes as part of a word; remove it")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, fmt.Errorf("a shell cannot parse it: %w", err)
	}
	if len(file.Stmts) != 1 {
		return nil, errNotSimple
	}
	call, ok := plainCall(withoutExit(file.Stmts[0]))
	if !ok {
		return nil, errNotSimple
	}

	return fieldsOf(call.Args, env)
}

// isPlain is true for a statement that runs its command in the foreground and keeps its exit status.
func isPlain(stmt *syntax.Stmt) bool {
	return !stmt.Negated && !stmt.Background && !slices.ContainsFunc(stmt.Redirs, hasEffect)
}

func plainCall(stmt *syntax.Stmt) (*syntax.CallExpr, bool) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return call, ok && isPlain(stmt) && len(call.Assigns) == 0
}

// withoutExit drops endings such as "|| exit 1" and "&& exit 0", which pass and fail just when the command does.
func withoutExit(stmt *syntax.Stmt) *syntax.Stmt {
	for {
		list, ok := stmt.Cmd.(*syntax.BinaryCmd)
		if !ok || !isPlain(stmt) || !keepsOutcome(list.Op, list.Y) {
			return stmt
		}
		stmt = list.X
	}
}

func keepsOutcome(op syntax.BinCmdOperator, ending *syntax.Stmt) bool {
	call, ok := plainCall(ending)
	if !ok {
		return false
	}
	words := make([]string, len(call.Args))
	for i, word := range call.Args {
		words[i] = word.Lit()
	}
	text := strings.Join(words, " ")
	code, err := strconv.ParseUint(strings.TrimPrefix(text, "exit "), 10, 8)
	exits := err == nil && words[0] == "exit"
	switch op {
	case syntax.OrStmt:
		return text == "exit" || text == "false" || exits && code != 0
	case syntax.AndStmt:
		return text == "exit" || text == "true" || exits && code == 0
	default:
		return false
	}
}

// hasEffect is false for the redirections that only silence a command.
func hasEffect(r *syntax.Redirect) bool {
	switch target := r.Word.Lit(); r.Op {
	case syntax.RdrOut, syntax.AppOut:
		return target != "/dev/null"
	case syntax.DplOut:
		return target != "1" && target != "2"
	default:
		return true
	}
}
