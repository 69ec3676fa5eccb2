# Nilvera's e-Fatura service as a mapped target: REST, a fixed header and a multipart upload; see docs/mapped.md.
# It has been run against our simulator only. For real work, kind: nilvera also has e-Arşiv, delivery tracking and PDFs.
targets:
  nilvera:
    kind: mapped
    url: ${NILVERA_URL}
    secrets: {key: "${NILVERA_API_KEY}"}
    headers: {Authorization: "Bearer {{ secrets.key }}", Accept: application/json}

    send:
      path: /einvoice/Send/Xml
      query: {Alias: "{{ document.alias }}"}
      multipart:
        - {name: file, filename: "{{ document.number }}.xml", content_type: application/xml, value: "{{ document.xml }}"}
      replies:
        - when: reply.status in [401, 402, 403, 429]
          outcome: not_taken
        - when: reply.status == 413
          outcome: rejected
        - when: reply.status == 200
          outcome: accepted
          uuid: reply.json.UUID
          number: 'reply.json.InvoiceNumber != "" ? reply.json.InvoiceNumber : document.number'
        # An error code proves nothing beside a server's error, so the rules below never see one.
        - when: reply.status / 100 != 4 || size(reply.json.Errors) == 0
          outcome: uncertain
        - when: reply.json.Errors.exists(e, e.Code in [1001, 1004, 1005, 1009, 1010, 1012])
          outcome: duplicate
        # Faults of the document.
        - when: >-
            reply.json.Errors.all(e, e.Code in [2007, 2008, 2009, 2012, 2015, 2017, 2018, 2020, 2024, 2025, 2033, 2052, 2053, 2054,
              2055, 2056, 2058, 2059, 2060, 2061, 2063, 2065, 2067, 2068, 2069, 2072, 2074, 2100, 3000])
          outcome: rejected
          reason: reply.json.Errors.map(e, e.Description + " " + e.Detail).join("; ")
        # Faults of the account: credit, series, alias or template.
        - when: >-
            reply.json.Errors.all(e, e.Code in [400, 2000, 2002, 2032, 2051, 2064, 2066, 2073, 2075, 2076, 2077, 2078,
              3001, 3002, 3009, 3010, 3011, 3012])
          outcome: not_taken
          reason: reply.json.Errors[0].Description

    lookup:
      path: "/einvoice/Sale/{{ document.uuid }}/Details"
      replies:
        - when: reply.status == 200
          outcome: accepted
          uuid: reply.json.UUID
          number: reply.json.InvoiceNumber
          issue_date: reply.json.IssueDate.substring(0, 10)
        - when: reply.status == 404 && reply.json.Errors[0].Code in [3003, 3004, 3006]
          outcome: absent
      # A document may have a status before it has details. It is not absent then.
      also:
        - path: "/einvoice/Sale/{{ document.uuid }}/Status"

    # A list spans at most six months, so the number's year takes three calls.
    lookup_by_number:
      path: /einvoice/Sale?DateFilterType=IssueDate&Page=1&PageSize=100
      query:
        Search: "{{ document.number }}"
        StartDate: "{{ int(document.number.substring(3, 7)) - 1 }}-12-31T00:00:00Z"
        EndDate: "{{ document.number.substring(3, 7) }}-05-01T23:59:59Z"
      replies:
        - when: reply.status == 200 && reply.json.TotalCount == 0
          outcome: absent
        - when: reply.status == 200 && reply.json.Content[0].InvoiceNumber == document.number
          outcome: accepted
          uuid: reply.json.Content[0].UUID
          issue_date: reply.json.Content[0].IssueDate.substring(0, 10)
        # The search has returned other numbers.
        - when: reply.status == 200 && reply.json.Content[0].InvoiceNumber != ""
          outcome: unsupported
      also:
        - path: /einvoice/Sale?DateFilterType=IssueDate&Page=1&PageSize=100
          query:
            Search: "{{ document.number }}"
            StartDate: "{{ document.number.substring(3, 7) }}-05-01T00:00:00Z"
            EndDate: "{{ document.number.substring(3, 7) }}-09-01T23:59:59Z"
        - path: /einvoice/Sale?DateFilterType=IssueDate&Page=1&PageSize=100
          query:
            Search: "{{ document.number }}"
            StartDate: "{{ document.number.substring(3, 7) }}-09-01T00:00:00Z"
            EndDate: "{{ int(document.number.substring(3, 7)) + 1 }}-01-01T23:59:59Z"
