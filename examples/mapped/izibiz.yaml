# İzibiz's e-Fatura service as a mapped target: SOAP, with a login that opens a session; see docs/mapped.md.
# It has been run against our simulator only. For real work, kind: izibiz also has e-Arşiv, delivery tracking and PDFs.
targets:
  izibiz:
    kind: mapped
    url: ${IZIBIZ_URL}
    secrets: {username: "${IZIBIZ_USERNAME}", password: "${IZIBIZ_PASSWORD}"}

    login:
      path: /AuthenticationWS
      soap: |
        <i:LoginRequest xmlns:i="http://schemas.i2i.com/ei/wsdl">
          <REQUEST_HEADER><SESSION_ID>-1</SESSION_ID><APPLICATION_NAME>gapless</APPLICATION_NAME></REQUEST_HEADER>
          <USER_NAME>{{ secrets.username }}</USER_NAME>
          <PASSWORD>{{ secrets.password }}</PASSWORD>
        </i:LoginRequest>
      token: reply.xml.text("//LoginResponse/SESSION_ID")
      refused: reply.xml.text("//ERROR_CODE") in ["10004", "2005"]
      # A reply that also says "done" is no reason to send again.
      expired: reply.xml.text("//ERROR_CODE") in ["10004", "2005"] && reply.xml.count("//RETURN_CODE[. = '0']") == 0

    send:
      path: /EInvoiceWS
      soap: |
        <i:SendInvoiceRequest xmlns:i="http://schemas.i2i.com/ei/wsdl">
          <REQUEST_HEADER><SESSION_ID>{{ session }}</SESSION_ID><APPLICATION_NAME>gapless</APPLICATION_NAME><COMPRESSED>Y</COMPRESSED></REQUEST_HEADER>
          <RECEIVER vkn="{{ document.recipient_tax_id }}" alias="{{ document.alias }}"/>
          <XSLT_NAME>DEFAULT</XSLT_NAME>
          <INVOICE><CONTENT>{{ base64(zip(document.number + ".xml", document.xml)) }}</CONTENT></INVOICE>
        </i:SendInvoiceRequest>
      replies:
        - when: reply.status in [401, 402, 403, 429]
          outcome: not_taken
        - when: reply.status == 200 && reply.xml.count("//SendInvoiceResponse[REQUEST_RETURN/RETURN_CODE = '0'][not(ERROR_TYPE)]") == 1
          outcome: accepted
          number: reply.xml.text("//INVOICE_ID")
          reference: reply.xml.text("//INTL_TXN_ID")
        # Both success and an error.
        - when: reply.xml.count("//RETURN_CODE[. = '0']") > 0
          outcome: uncertain
        - when: reply.xml.text("//ERROR_CODE") in ["10009", "10011", "10017"]
          outcome: duplicate
        - when: reply.xml.text("//ERROR_CODE") in ["10003", "10010"]
          outcome: rejected
          reason: reply.xml.texts("//ERROR_SHORT_DES | //ERROR_LONG_DES").join(" ")
        - when: reply.xml.text("//ERROR_CODE") in ["10002", "10005", "10006", "10007", "10012", "10013", "10014", "10015", "10016", "10018"]
          outcome: not_taken
          reason: reply.xml.text("//ERROR_SHORT_DES")

    lookup:
      path: /EInvoiceWS
      soap: |
        <i:GetInvoiceStatusRequest xmlns:i="http://schemas.i2i.com/ei/wsdl">
          <REQUEST_HEADER><SESSION_ID>{{ session }}</SESSION_ID><APPLICATION_NAME>gapless</APPLICATION_NAME></REQUEST_HEADER>
          <INVOICE UUID="{{ document.uuid }}"/>
        </i:GetInvoiceStatusRequest>
      replies:
        - when: reply.xml.texts("//ERROR_CODE") == ["10008"]
          outcome: absent
        - when: reply.status == 200 && reply.xml.count("//INVOICE_STATUS[not(.//DIRECTION = 'IN')]") == 1
          outcome: accepted
          uuid: reply.xml.text("//INVOICE_STATUS/(@UUID | .//UUID)")
          number: reply.xml.text("//INVOICE_STATUS/(@ID | .//INVOICE_ID)")
          issue_date: reply.xml.text("substring((//ISSUE_DATE)[1], 1, 10)")

    lookup_by_number:
      path: /EInvoiceWS
      soap: |
        <i:GetInvoiceRequest xmlns:i="http://schemas.i2i.com/ei/wsdl">
          <REQUEST_HEADER><SESSION_ID>{{ session }}</SESSION_ID><APPLICATION_NAME>gapless</APPLICATION_NAME></REQUEST_HEADER>
          <INVOICE_SEARCH_KEY>
            <LIMIT>100</LIMIT>
            <ID>{{ document.number }}</ID>
            <START_DATE>{{ document.number.substring(3, 7) }}-01-01</START_DATE>
            <END_DATE>{{ int(document.number.substring(3, 7)) + 1 }}-01-31</END_DATE>
            <READ_INCLUDED>true</READ_INCLUDED>
            <DIRECTION>OUT</DIRECTION>
            <DRAFT_FLAG>Y</DRAFT_FLAG>
          </INVOICE_SEARCH_KEY>
          <HEADER_ONLY>Y</HEADER_ONLY>
        </i:GetInvoiceRequest>
      replies:
        - when: reply.xml.texts("//ERROR_CODE") == ["10008"]
          outcome: absent
        - when: reply.status == 200 && reply.xml.count("//GetInvoiceResponse[not(* except REQUEST_RETURN[RETURN_CODE = '0'])]") == 1
          outcome: absent
        - when: reply.status == 200 && reply.xml.texts("//GetInvoiceResponse/INVOICE/@ID") == [document.number]
          outcome: accepted
          uuid: reply.xml.text("//INVOICE/@UUID")
          issue_date: reply.xml.text("substring((//ISSUE_DATE)[1], 1, 10)")
        # The list has other numbers, or several copies.
        - when: reply.status == 200 && reply.xml.text("//GetInvoiceResponse/INVOICE/@ID") != ""
          outcome: unsupported
