# Consecutive numbers, and each document delivered to your own API. docs/settings.md has every key.
<% template "storage" %>

series:
  <% quote .Series %>:
    target: api
    # These three cannot change once the series has given a number.
    format: "INV-{yyyy}-{n:6}"
    reset: yearly # or never, monthly, weekly, daily
    timezone: <% quote (or .Timezone "UTC") %> # decides a document's date, and when the year ends

<% template "mapped" `"payload": document.payload` %>
