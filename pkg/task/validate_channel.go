package task

import (
	"net/mail"
	"slices"
)

// Validate returns everything that is wrong with the channel.
func (c *Channel) Validate() []Problem {
	var v validator
	v.name("name", c.Name, MaxShortNameLength)
	if !checkChoice(&v, "type", c.Type, ChannelWebhook, ChannelSlack, ChannelDingTalk, ChannelFeishu, ChannelWeCom, ChannelMail) {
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
	if slices.Contains([]ChannelType{ChannelWebhook, ChannelDingTalk, ChannelFeishu}, c.Type) {
		v.channelSetting("secret", c.Secret)
	} else {
		v.refuse("signs only webhook, dingtalk and feishu messages; remove it", setting{"secret", c.Secret != ""})
	}
	return v.problems
}

func (v *validator) channelSetting(field, text string) bool {
	return v.line(field, text, maxLineSize) && v.references(field, text)
}

func (v *validator) mailSettings(c *Channel) {
	if u := v.address("url", c.URL, "smtp", "smtps"); u != nil && (u.User != nil || len(u.Path) > 1 || u.RawQuery != "") {
		v.add("url", "holds more than the server; write smtp://host:587 or smtps://host:465, and give the login as username and password")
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
