package cli

import (
	"context"
	"net/url"
	"strings"

	"github.com/deepstep-go/deepstep/checkpoint/postgres"
)

func isPostgres(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && (strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"))
}

// databaseFlag takes a file or an address. It refuses no address, since the flag's error
// would quote the password.
type databaseFlag struct{ pathFlag }

func (f databaseFlag) Set(value string) error {
	if !isPostgres(value) {
		return f.pathFlag.Set(value)
	}
	_, rest, _ := strings.Cut(value, "://")
	*f.path = "postgres://" + rest
	return nil
}

func withoutPassword(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "postgres://..."
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	query := u.Query()
	query.Del("password")
	query.Del("sslpassword")
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20") // libpq takes a plus as it is
	return u.String()
}

func (d *database) openPostgres(ctx context.Context, mustExist bool) error {
	db, err := postgres.Open(ctx, d.givenPath, postgres.Config{MustExist: mustExist, ReadOnly: d.readOnly})
	if err == nil {
		d.opened = db
	}
	return err
}
