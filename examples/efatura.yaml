# A Turkish company's configuration; docs/efatura.md walks through it. As it stands it uses "gapless sandbox --as nilvera".
data_dir: ../gapless-data/efatura

targets:
  integrator:
    kind: nilvera
    url: http://127.0.0.1:8421
    api_key: ${NILVERA_API_KEY}

series:
  faturalar:
    target: integrator
    format: "{prefix}{yyyy}{n:9}"
    prefixes: [ABC] # e-Fatura
    reset: yearly
    timezone: Europe/Istanbul
    backdate_days: 7
    searchable: [/customer/tax_id]
    encoding: ubl-tr
    ubl_tr:
      supplier:
        tax_id: "1234567890"
        name: Örnek A.Ş.
        tax_office: Kadıköy
        address: {street: Deneme Sokak 1, district: Kadıköy, city: İstanbul, country: TR}
      earsiv_prefixes: [EAR]
      internet_prefixes: [WEB]
