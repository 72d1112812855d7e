// Package trusttest tests verified tools in whole agents, with processes that are killed.
package trusttest
