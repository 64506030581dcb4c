package config_test

import (
	"strings"
	"testing"

	"github.com/healthbridge/healthbridge/internal/config"
)

func TestACommentOrAListInAValueGetsAWarning(t *testing.T) {
	for _, test := range []struct{ file, args, want string }{
		{file: "HEALTHBRIDGE_SERVICE=shop.Cart # the cart", want: "HEALTHBRIDGE_SERVICE holds a #, and what follows is part of its value; give a comment"},
		{file: `HEALTHBRIDGE_SERVICE="shop.Cart" #cart`, want: "HEALTHBRIDGE_SERVICE holds a #"},
		{file: "HEALTHBRIDGE_DRAIN_FILE=/etc/drain\t# one, two\r\n", want: "HEALTHBRIDGE_DRAIN_FILE holds a #"},
		{file: "HEALTHBRIDGE_DRAIN=10s # long enough", want: "HEALTHBRIDGE_DRAIN holds a #"},
		{file: "HEALTHBRIDGE_CHECK=name=a,service=b # the cart", want: "HEALTHBRIDGE_CHECK holds a #"},
		{file: "HEALTHBRIDGE_RPC_HEADER=x-key: s3cret # from the vault", want: "HEALTHBRIDGE_RPC_HEADER holds a #"},
		{file: "HEALTHBRIDGE_SERVICE=shop.Cart,shop.Stock", want: "HEALTHBRIDGE_SERVICE holds a comma, but is read as one value and not as a list; put each on a line"},
		{file: "HEALTHBRIDGE_SERVICE=shop.Cart;shop.Stock", want: "holds a semicolon"},
		{file: `HEALTHBRIDGE_SERVICE="shop.Cart shop.Stock"`, want: "holds a space"},
		{file: "HEALTHBRIDGE_TLS_CA_CERT=a.crt,b.crt", want: "holds a comma, but is read as one value and not as a list; give it one"},
		{args: "--service=a,b --service=c,d", want: "--service holds a comma, but is read as one value and not as a list; repeat the flag"},

		{file: "# a, b\nHEALTHBRIDGE_SERVICE=\"shop.Cart\nshop.Stock\"\nHEALTHBRIDGE_DRAIN_FILE=/my files/drain"},
		{file: "HEALTHBRIDGE_RPC_HEADER=x-key: s3cret#1,2\nHEALTHBRIDGE_CHECK=name=a,addr=:1"},
		{args: "--service=a#b --user-agent=a,b"},
	} {
		variables, err := config.ParseEnvFile(test.file)
		if err != nil {
			t.Fatal(err)
		}
		got := config.MisreadValues(strings.Fields(test.args), variables.Get)
		text := strings.Join(got, "\n")
		if len(got) != min(len(test.want), 1) || !strings.Contains(text, test.want) || strings.Contains(text, "s3cret") {
			t.Errorf("%q %s: %q, want %q", test.file, test.args, got, test.want)
		}
	}
}

func TestAPathThatTheUnitCannotSeeGetsAWarning(t *testing.T) {
	for line, want := range map[string]int{
		"DRAIN_FILE=/tmp/drain": 1, "DRAIN_FILE=/var/tmp/drain": 1, "ADDR=unix:///tmp/app.sock": 1, "TLS_CA_CERT=/home/me/ca.crt": 1,
		"CHECK=name=a,bearer-token-file=/root/token": 1, "RPC_HEADER_FILE=x-key: /run/user/1000/key": 1,
		"DRAIN_FILE=/etc/healthbridge/drain": 0, "DRAIN_FILE=/srv/tmp/drain": 0, "DRAIN_FILE=/tmpfs/drain": 0,
	} {
		name, value, _ := strings.Cut("HEALTHBRIDGE_"+line, "=")
		if got := config.HiddenFromTheUnit(config.Variables{name: value}.Get); len(got) != want {
			t.Errorf("%s: %q", line, got)
		}
	}
}
