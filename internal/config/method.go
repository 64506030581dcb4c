package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/healthbridge/healthbridge/bridge"
)

// parseMethod reads a method's full name, with or without the slash that it starts with on the wire.
func parseMethod(text string) (string, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "/")
	if err := (bridge.Target{Method: text}).Validate(); err != nil {
		return "", errors.New("write the service's full name, a slash and the method, such as shop.Cart/Ping")
	}
	return text, nil
}

// codeList is a repeatable flag, each of whose values can hold several gRPC codes.
type codeList struct{ list[codes.Code] }

func newCodeList(dest *[]codes.Code) *codeList {
	return &codeList{list[codes.Code]{dest: dest, kind: "CODE,...", parse: parseCode, emptyClears: true}}
}

func (l *codeList) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		if err := l.list.Set(strings.TrimSpace(word)); err != nil {
			return err
		}
	}
	return nil
}

// parseCode reads a number, or a name as gRPC's documentation or grpc-go spells it, in any letter case.
func parseCode(word string) (codes.Code, error) {
	name := strings.NewReplacer("_", "", "-", "", "cancelled", "canceled").Replace(strings.ToLower(word))
	for code := codes.OK; code <= codes.Unauthenticated; code++ {
		if word == strconv.Itoa(int(code)) || strings.EqualFold(name, code.String()) {
			return code, nil
		}
	}
	return 0, fmt.Errorf("%q is no gRPC code; use names such as UNIMPLEMENTED or numbers up to 16, with commas between", word)
}
