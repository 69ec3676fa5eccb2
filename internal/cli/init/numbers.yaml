# Consecutive numbers with no outside system. docs/settings.md has every key.
<% template "storage" %>

series:
  <% quote .Series %>:
    # These three cannot change once the series has given a number.
    format: "INV-{yyyy}-{n:6}"
    reset: yearly # or never, monthly, weekly, daily
    timezone: <% quote (or .Timezone "UTC") %> # decides a document's date, and when the year ends
    # To go on from a former system's last number, with the year of that number as the period:
    # continue_from: [{period: "2026", last: 1200}]
