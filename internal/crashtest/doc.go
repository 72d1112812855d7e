// Package crashtest holds only tests. They kill, freeze and starve real runs of
// whole graphs, and check that no finished work is lost or done again.
// docs/reliability.md gives the promises, the method and the figures.
package crashtest
