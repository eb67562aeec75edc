package secret

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// nameColumns refer to StringIds in exports too old to say so in their schema.
var nameColumns = []string{"nameid", "textid", "demangledname", "shortname", "mangledname", "symbol", "module"}

var stringReference = regexp.MustCompile(`(?m)^\s*"?(\w+)"?\s.*REFERENCES StringIds`)

// A scrubber runs statements until one fails.
type scrubber struct {
	*export
	ctx context.Context
	err error
}

// on runs a statement if the export has the table, which stands for its %s.
func (c *scrubber) on(table, statement string, args ...any) {
	if c.err == nil && c.tables[table] != "" {
		_, c.err = c.ExecContext(c.ctx, strings.Replace(statement, "%s", identifier(table), 1), args...)
	}
}

func (c *scrubber) exec(statement string, args ...any) {
	if c.err == nil {
		_, c.err = c.ExecContext(c.ctx, statement, args...)
	}
}

func (c *scrubber) list(query string, args ...any) (rows [][2]string) {
	if c.err == nil {
		c.err = c.each(c.ctx, query, func(a, b string) { rows = append(rows, [2]string{a, b}) }, args...)
	}
	return rows
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Rewrite writes to out, vacuumed, the export at scratch, which it spoils. No
// guess at what is secret is trusted: all environments and output go, with each
// string that no event uses. argv takes the place of the command line, and only
// the processes in pids keep their names. The values that Scan found are then
// removed from all text that is left.
func (s *Set) Rewrite(ctx context.Context, scratch, out string, argv []string, pids []int64) (err error) {
	e, err := open(ctx, scratch, "mode=rw&_sync=0&_journal=OFF")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	c := &scrubber{export: e, ctx: ctx}
	// nsys writes neither, and a trigger could keep a copy of what is deleted.
	for _, object := range c.list("SELECT type, name FROM sqlite_master WHERE type IN ('trigger', 'view')") {
		c.exec("DROP " + object[0] + " IF EXISTS " + identifier(object[1]))
	}
	c.on(settings, "DELETE FROM %s WHERE "+variableRows+" AND NOT "+tagRows+" OR "+argumentRows)
	// Under Slurm the recorded program is tracepact's own step before the command.
	if len(argv) > 0 {
		c.on(settings, "UPDATE %s SET value = ? WHERE name = 'PROCESS_0:COMMAND'", argv[0])
	}
	for i := 1; i < len(argv); i++ {
		c.on(settings, "INSERT INTO %s (name, value) VALUES (?, ?)", fmt.Sprint("PROCESS_0:ARGUMENT_", i-1), argv[i])
	}
	c.on(settings, "UPDATE %s SET value = '' WHERE name LIKE '%:WORKING_DIR' OR name LIKE '%:USER_NAME'")
	c.on(system, "UPDATE %s SET value = '' WHERE name = 'DeviceEnvironment'")
	for _, table := range []string{"META_DATA_EXPORT", "EXPORT_META_DATA"} {
		c.on(table, "UPDATE %s SET value = '' WHERE name = 'EXPORT_USER' OR name LIKE '%PATH%'")
	}
	c.on("ProcessStreams", "DELETE FROM %s")
	c.on("ANALYSIS_FILE", "DELETE FROM %s")
	traced := strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",")
	// A process can put its arguments in its name.
	c.on("PROCESSES", "UPDATE %s SET name = CASE WHEN pid IN ("+traced+") THEN substr(name, 1, instr(name || ' ', ' ') - 1) ELSE ? END", Mark)

	c.exec("CREATE TEMP TABLE used (id INTEGER PRIMARY KEY)")
	for table, definition := range e.tables {
		references := slices.Clone(nameColumns)
		for _, match := range stringReference.FindAllStringSubmatch(definition, -1) {
			references = append(references, strings.ToLower(match[1]))
		}
		for _, column := range c.list("SELECT name, type FROM pragma_table_info(?)", table) {
			if name := identifier(column[0]); slices.Contains(references, strings.ToLower(column[0])) {
				c.on(table, "INSERT OR IGNORE INTO temp.used SELECT DISTINCT "+name+" FROM %s WHERE typeof("+name+") = 'integer'")
			}
		}
	}
	c.on("StringIds", "UPDATE %s SET value = ? WHERE value != '' AND id NOT IN temp.used", Mark)
	s.replaceValues(c)
	c.exec("VACUUM INTO ?", out)
	return c.err
}

func (s *Set) replaceValues(c *scrubber) {
	for table := range c.tables {
		for _, column := range c.list("SELECT name, upper(type) FROM pragma_table_info(?)", table) {
			if strings.Contains(column[1], "INT") || column[1] == "REAL" {
				continue
			}
			kind, name := "TEXT", identifier(column[0])
			if column[1] == "BLOB" {
				kind = "BLOB"
			}
			for _, value := range s.sought() {
				c.exec(fmt.Sprintf("UPDATE %s SET %s = CAST(replace(%[2]s, ?1, ?2) AS %s) WHERE instr(CAST(%[2]s AS BLOB), CAST(?1 AS BLOB))",
					identifier(table), name, kind), value, Mark)
			}
		}
	}
}
