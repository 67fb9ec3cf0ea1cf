package task

import (
	"encoding/base64"
	"errors"
	"net/mail"
	"strings"
)

var channelTypes = []ChannelType{
	ChannelWebhook, ChannelSlack, ChannelDingTalk, ChannelFeishu, ChannelWeCom, ChannelMail,
}

// Validate returns everything that is wrong with the channel.
func (c *Channel) Validate() []Problem {
	var v validator
	v.name("name", c.Name, MaxShortNameLength)
	if !checkChoice(&v, "type", c.Type, channelTypes...) {
		return v.problems
	}
	if c.Type == ChannelMail {
		v.mailSettings(c)
	} else {
		v.address("url", c.URL, "https", "http")
		v.refuse("is for smtp channels only; remove it",
			setting{"from", c.From != ""}, setting{"to", len(c.To) > 0},
			setting{"username", c.Username != ""}, setting{"password", c.Password != ""})
	}
	v.signingSecret(c)
	return v.problems
}

func (v *validator) signingSecret(c *Channel) {
	switch {
	case c.Secret == "":
	case c.Type != ChannelWebhook && c.Type != ChannelDingTalk && c.Type != ChannelFeishu:
		v.add("secret", "signs only webhook, dingtalk and feishu messages; remove it")
	case v.channelSetting("secret", c.Secret) && c.Type == ChannelWebhook && !hasReference(c.Secret):
		if _, err := WebhookKey(c.Secret); err != nil {
			v.add("secret", "%v", err)
		}
	}
}

// WebhookKey returns the signing key in a Standard Webhooks secret.
func WebhookKey(secret string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) == 0 {
		return nil, errors.New(`the secret is malformed; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return key, nil
}

func (v *validator) channelSetting(field, text string) bool {
	return v.line(field, text, maxLineSize) && v.references(field, text)
}

func (v *validator) mailSettings(c *Channel) {
	u := v.address("url", c.URL, "smtp", "smtps")
	if u != nil && (u.User != nil || len(u.Path) > 1 || u.RawQuery != "") {
		v.add("url", "holds more than the server; write smtp://host:587 or smtps://host:465, "+
			"and give the login as username and password")
	}
	v.mailbox("from", c.From)
	if len(c.To) == 0 {
		v.add("to", "is missing or empty; list the recipients, as in [ops@example.com]")
	}
	if v.count("to", len(c.To), maxListEntries) {
		for _, recipient := range c.To {
			v.mailbox("to", recipient)
		}
	}
	v.channelSetting("username", c.Username)
	v.channelSetting("password", c.Password)
	v.refuse("is missing; give both username and password, or neither",
		setting{"username", c.Username == "" && c.Password != ""},
		setting{"password", c.Password == "" && c.Username != ""})
}

func (v *validator) mailbox(field, text string) {
	if !v.channelSetting(field, text) || hasReference(text) {
		return
	}
	if _, err := mail.ParseAddress(text); err != nil {
		v.add(field, "%s is not one mail address; write ops@example.com or Ops <ops@example.com>", Quote(text))
	}
}
