# EN 16931 invoices, checked by the published rules and delivered through a mapped target; see docs/xml.md.
rules:
  en16931: ["${EN16931_RULES}"]

series:
  sales:
    target: vendor
    format: "RE-{yyyy}-{n:5}"
    reset: yearly
    timezone: Europe/Berlin
    encoding: xml
    rules: en16931
    xml: {number: /Invoice/ID, issue_date: /Invoice/IssueDate}
    searchable: [/Invoice/AccountingCustomerParty/Party/PartyLegalEntity/RegistrationName]

targets:
  # These calls fit "gapless sandbox". Replace them with your integrator's; see docs/mapped.md.
  vendor:
    kind: mapped
    url: http://127.0.0.1:8421
    send:
      path: /documents
      json: '{"number": document.number, "uuid": document.uuid, "issue_date": document.issue_date, "content": base64(document.xml)}'
      replies:
        - {when: 'reply.status == 201 && reply.json.status == "accepted"', outcome: accepted, reference: reply.json.reference}
        - {when: 'reply.status == 409', outcome: duplicate}
        - {when: 'reply.status == 422', outcome: rejected, reason: reply.json.reason}
    lookup:
      path: /documents?uuid={{ document.uuid }}
      replies:
        - {when: 'reply.status == 200 && size(reply.json.documents) == 0', outcome: absent}
        - when: reply.status == 200 && reply.json.documents[0].status == "accepted"
          outcome: accepted
          number: reply.json.documents[0].number
          reference: reply.json.documents[0].reference
