package velodb

import (
	"fmt"
	"slices"
	"sync"

	"github.com/antlr4-go/antlr/v4"
	"github.com/bytebase/parser/doris"

	"tenon/sdk"
)

// grammar has the parser generated from Doris's own grammar judge statements.
type grammar struct {
	mutex   sync.Mutex
	refused []string
}

// accepted holds the sequences of token types that have parsed. The grammar
// looks at nothing else, and is slow.
var accepted sync.Map

type firstError struct {
	antlr.DefaultErrorListener
	err error
}

func (l *firstError) SyntaxError(_ antlr.Recognizer, _ any, line, column int, message string, _ antlr.RecognitionException) {
	if l.err == nil {
		l.err = fmt.Errorf("syntax error at line %d, pos %d: %.200s", line, column, message)
	}
}

// replay gives a parser tokens that were read before.
type replay struct {
	antlr.Lexer
	tokens []antlr.Token
}

func (r *replay) NextToken() antlr.Token {
	token := r.tokens[0]
	if len(r.tokens) > 1 {
		r.tokens = r.tokens[1:]
	}
	return token
}

// Parse gives nil if the text is at most one statement by Doris's grammar.
func Parse(sql string) error {
	listener := &firstError{}
	lexer := doris.NewDorisLexer(antlr.NewInputStream(sql))
	lexer.RemoveErrorListeners()
	lexer.AddErrorListener(listener)
	tokens := withoutRepeatedRows(slices.DeleteFunc(lexer.GetAllTokens(), func(t antlr.Token) bool { return t.GetChannel() != antlr.TokenDefaultChannel }))
	shape := shapeOf(tokens)
	if _, known := accepted.Load(shape); known || listener.err != nil {
		return listener.err
	}
	tokens = append(tokens, lexer.NextToken())
	// The quick mode accepts no more than the full one, which has the last word on a refusal.
	for _, mode := range []int{antlr.PredictionModeSLL, antlr.PredictionModeLL} {
		listener.err = nil
		parser := doris.NewDorisParser(antlr.NewCommonTokenStream(&replay{lexer, tokens}, antlr.TokenDefaultChannel))
		parser.BuildParseTrees = false
		parser.RemoveErrorListeners()
		parser.AddErrorListener(listener)
		parser.GetInterpreter().SetPredictionMode(mode)
		if parser.SingleStatement(); listener.err == nil {
			accepted.Store(shape, true)
			break
		}
	}
	return listener.err
}

func shapeOf(tokens []antlr.Token) string {
	return string(sdk.Mapped(tokens, func(t antlr.Token) rune { return rune(t.GetTokenType()) }))
}

// withoutRepeatedRows leaves out each row of an INSERT ... VALUES that has the same token types as one before it.
func withoutRepeatedRows(tokens []antlr.Token) []antlr.Token {
	is := func(i, tokenType int) bool { return i < len(tokens) && tokens[i].GetTokenType() == tokenType }
	at := slices.IndexFunc(tokens, func(t antlr.Token) bool { return t.GetTokenType() == doris.DorisLexerVALUES }) + 1
	if at == 0 || !is(0, doris.DorisLexerINSERT) {
		return tokens
	}
	kept, seen := slices.Clone(tokens[:at]), map[string]bool{}
	for {
		end := at
		for end < len(tokens) && !is(end, doris.DorisLexerRIGHT_PAREN) && (end == at) == is(end, doris.DorisLexerLEFT_PAREN) {
			end++
		}
		if !is(end, doris.DorisLexerRIGHT_PAREN) || !is(end+1, doris.DorisLexerCOMMA) {
			return append(kept, tokens[at:]...)
		}
		if row := tokens[at : end+2]; !seen[shapeOf(row)] {
			kept, seen[shapeOf(row)] = append(kept, row...), true
		}
		at = end + 2
	}
}

func (g *grammar) judge(sql string) error {
	err := Parse(sql)
	if err != nil {
		g.mutex.Lock()
		defer g.mutex.Unlock()
		g.refused = append(g.refused, sql)
	}
	return err
}

func (g *grammar) refusals() []string {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return slices.Clone(g.refused)
}
