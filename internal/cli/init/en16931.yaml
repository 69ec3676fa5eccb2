# European e-invoices (EN 16931) in UBL: you send the XML, and gapless writes the number and the date into it. See docs/xml.md.
<% template "storage" %>

<% if .Rules -%>
# Each invoice is checked against these files before it takes a number.
rules:
  en16931: [<% quote .Rules %>]
<%- else -%>
# To check each invoice before it takes a number, download this file from the project
# ConnectingEurope/eInvoicing-EN16931, and remove the # here and in the series.
# rules: {en16931: [EN16931-UBL-validation-preprocessed.sch]}
<%- end %>

series:
  <% quote .Series %>:
    target: api
    # These three cannot change once the series has given a number.
    format: "INV-{yyyy}-{n:6}"
    reset: yearly
    timezone: <% quote (or .Timezone "Europe/Brussels") %>
    encoding: xml
    xml: {number: /Invoice/ID, issue_date: /Invoice/IssueDate}
    <% if not .Rules %># <% end %>rules: en16931

<% template "mapped" `"content": base64(document.xml)` %>
