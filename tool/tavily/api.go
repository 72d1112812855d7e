package tavily

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

const (
	maxResponseMiB = 8
	maxErrorText   = 400

	// Tavily's own statuses, which its clients treat like 403.
	statusPlanLimit, statusSpendingLimit = 432, 433
)

type request struct {
	searchArgs
	MaxResults     int      `json:"max_results"`
	Depth          string   `json:"search_depth,omitempty"`
	IncludeDomains []string `json:"include_domains,omitempty"`
	ExcludeDomains []string `json:"exclude_domains,omitempty"`
}

type page struct {
	Title     string `json:"title"`
	URL       string `json:"url"`
	Content   string `json:"content"`
	Published string `json:"published_date"`
}

func (c Config) post(ctx context.Context, search request) ([]page, error) {
	payload, err := json.Marshal(search)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.BaseURL+"/search", bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+c.APIKey)
	resp, err := c.HTTPClient.Do(req)
	if err != nil {
		return nil, fmt.Errorf("the search service cannot be reached: %w", err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponseMiB<<20+1))
	switch {
	case resp.StatusCode != http.StatusOK:
		return nil, refusal(resp.StatusCode, body)
	case err != nil:
		return nil, fmt.Errorf("the search's answer broke off: %w", err)
	case len(body) > maxResponseMiB<<20:
		return nil, fmt.Errorf("the search's answer is larger than %d MiB", maxResponseMiB)
	}
	var answer struct {
		Results []page `json:"results"`
	}
	if json.Unmarshal(body, &answer) != nil || answer.Results == nil {
		return nil, errors.New("the answer is not a list of search results; a proxy or a wrong BaseURL may be in the way")
	}
	return answer.Results, nil
}

// refusal tells the model whether another try can help.
func refusal(status int, body []byte) error {
	advice := "try again later"
	switch status {
	case http.StatusUnauthorized:
		return ErrBadKey
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		advice = "change the query"
	case http.StatusTooManyRequests:
		advice = "there were too many searches, so make fewer at once"
	case http.StatusForbidden, statusPlanLimit, statusSpendingLimit:
		advice = "the account may not search any more, so work with what you have"
	}
	var failure struct {
		Detail struct{ Error string }
	}
	if json.Unmarshal(body, &failure) == nil && failure.Detail.Error != "" {
		advice += ". The service says: " + oneLine(failure.Detail.Error)
	}
	return fmt.Errorf("the search failed with status %d; %s", status, advice)
}
