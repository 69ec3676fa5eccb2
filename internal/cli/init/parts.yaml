<% define "storage" -%>
listen: 127.0.0.1:8420 # the API and the console of "gapless serve"
data_dir: gapless-data # the SQLite database, its keys and the admin token
<%- end %>

<% define "mapped" -%>
targets:
  # These calls fit "gapless sandbox". Change them to fit the real API, as docs/mapped.md explains, and then
  # run "gapless conform --target api --yes" on a test account. The API must refuse a number or a UUID that it already has.
  api:
    kind: mapped
    url: http://127.0.0.1:8421
    # headers: {Authorization: "Bearer ${API_TOKEN}"}
    send:
      path: /documents
      json: '{"number": document.number, "uuid": document.uuid, "issue_date": document.issue_date, <% . %>}'
      replies: # the first that is true decides; if none is, gapless looks the document up
        - {when: 'reply.status == 201 && reply.json.status == "accepted"', outcome: accepted, reference: reply.json.reference}
        - {when: 'reply.status == 409', outcome: duplicate}
        - {when: 'reply.status == 422', outcome: rejected, reason: reply.json.reason}
        - {when: 'reply.status in [401, 403, 429]', outcome: not_taken}
    lookup: # asked when a send has no clear answer
      path: /documents?uuid={{ document.uuid }}
      replies:
        - {when: 'reply.status == 200 && size(reply.json.documents) == 0', outcome: absent}
        - when: reply.status == 200 && reply.json.documents[0].status == "accepted"
          outcome: accepted
          number: reply.json.documents[0].number
          reference: reply.json.documents[0].reference
    lookup_by_number: # optional; a reconcile and "verify --remote" use it
      path: /documents?number={{ document.number }}
      replies:
        - {when: 'reply.status == 200 && size(reply.json.documents) == 0', outcome: absent}
        - {when: 'reply.status == 200 && reply.json.documents[0].status == "accepted"', outcome: accepted, uuid: "reply.json.documents[0].uuid"}
<%- end %>
