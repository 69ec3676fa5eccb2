# Turkish e-Fatura and e-Arşiv. docs/efatura.md leads from here to a real account.
<% template "storage" %>

series:
  <% quote .Series %>:
    target: integrator
    format: "{prefix}{yyyy}{n:9}" # GİB's 16 characters
    prefixes: [ABC] # for e-Fatura; use prefixes that nothing else uses, the integrator's portal included
    reset: yearly
    timezone: <% quote (or .Timezone "Europe/Istanbul") %>
    backdate_days: 7
    searchable: [/customer/tax_id]
    encoding: ubl-tr # you send JSON, and gapless writes the XML
    ubl_tr:
      earsiv_prefixes: [EAR] # for buyers who are not e-Fatura users
      internet_prefixes: [WEB]
      supplier: # your company
        tax_id: "1234567890"
        name: Örnek A.Ş.
        tax_office: Kadıköy
        address: {street: Deneme Sokak 1, district: Kadıköy, city: İstanbul, country: TR}

targets:
  integrator:
    kind: nilvera # or izibiz, with username and password in place of api_key
    url: http://127.0.0.1:8421 # "gapless sandbox --as nilvera"; replace it with your integrator's address
    api_key: ${NILVERA_API_KEY} # from the environment
