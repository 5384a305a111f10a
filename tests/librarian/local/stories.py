"""Invented talks. In each story the first two are on related subjects, and the third is not.

A talk is (title, the words of which its page's title must have one, messages). The groupings are model-labelled.
"""

# ruff: noqa: E501

DEPLOYS = [
    (
        "Deploying and smoke tests",
        "deploy|releas|ship",
        [
            "Ana: How do we deploy the API to production?",
            "Ben: Merge to main, then run `make deploy`. After every deploy, run the smoke tests against the health endpoint.",
        ],
    ),
    (
        "Deploy process",
        "deploy|releas|ship",
        [
            "Priya: Morning! Quick one about how we ship.",
            "Marco: We deploy on Tuesdays and Thursdays from the release branch. The pipeline pushes to staging first.",
            "Priya: And the smoke tests?",
            "Marco: The smoke tests run on staging and must pass before anything is promoted to production.",
            "Priya: Great, thanks!",
        ],
    ),
    (
        "How we release",
        "deploy|releas|ship",
        [
            "I'm new here. What's the deployment procedure?",
            "Deployments go through GitHub Actions. Tag the commit, and the workflow builds a Docker image and ships it "
            "to the Kubernetes cluster.",
            "Is anything checked afterwards?",
            "Yes, a smoke test logs in, creates an order and checks the confirmation email. It takes about two minutes.",
        ],
    ),
    (
        "Deploy checklist",
        "deploy|releas|ship",
        [
            "We always run smoke tests before deploying to production.",
            "Noted. Deploys happen on weekdays only, after the smoke tests pass in staging.",
        ],
    ),
]
ROLLBACKS = [
    (
        "Rolling back",
        "roll|revert|deploy",
        [
            "Ana: What if a release goes wrong?",
            "Ben: We roll back with `make rollback`, which restores the previous version. A rollback takes about three minutes.",
        ],
    ),
    (
        "Rollback procedure",
        "roll|revert|deploy",
        [
            "Marco: If the error rate goes above 2% after a deploy, we roll back straight away.",
            "Priya: Who is allowed to do that?",
            "Marco: Whoever is on call. Rolling back redeploys the last good image and leaves the database alone.",
        ],
    ),
    (
        "Undoing a bad release",
        "roll|revert|undo|deploy|releas",
        [
            "Ana: How do I roll back?",
            "Ben: We run `kubectl rollout undo deployment/api` to go back to the previous revision. Migrations are not "
            "reverted automatically, so check them by hand.",
            "Ana: Should I tell anyone?",
            "Ben: Post every rollback in the incidents channel.",
        ],
    ),
    (
        "Rollbacks",
        "roll|revert|deploy",
        [
            "We roll back a bad deploy by reverting to the previous release tag.",
            "Understood. The previous tag is kept for 30 days.",
        ],
    ),
]
SOURDOUGH = [
    (
        "Sourdough",
        "sourdough|bread|baking",
        [
            "I feed my sourdough starter 50 g of rye flour every 12 hours. Is that enough?",
            "That is plenty. It is ready when it doubles in size.",
        ],
    ),
    (
        "Weekend baking",
        "sourdough|starter|bread|baking|loa",
        [
            "Priya: I finally got a decent sourdough loaf this weekend!",
            "Marco: Nice! What changed?",
            "Priya: I proof the dough overnight in the fridge and bake at 250 C in a Dutch oven. The float test tells "
            "me when the starter is ready.",
        ],
    ),
    (
        "Bread schedule",
        "sourdough|bread|baking",
        [
            "I bake two sourdough loaves every Saturday, at 75% hydration. Why are they dense?",
            "Bulk fermentation should run for 5 hours at 24 C. Roll the dough tightly when you shape it, and test it "
            "with a poke before baking.",
        ],
    ),
]

OTHER_STORIES = [
    [
        ("Database backups", "backup|database", [
            "Where do the database backups go?",
            "Postgres is backed up every night at 02:00 to the S3 bucket `acme-backups`. Backups are kept for 35 days.",
        ]),
        ("Restoring the database", "restor|backup|database", [
            "Ana: How do I restore last night's dump?",
            "Ben: Restore into a fresh instance with `pg_restore`, never over the live database. A full restore takes 40 minutes.",
        ]),
        ("Office plants", "plant|office|garden", [
            "Ana: Who waters the office plants?",
            "Ben: Lena waters the plants on Mondays. The fern by the window needs misting twice a week.",
        ]),
    ],
    [
        ("Flights to Lisbon", "flight|lisbon|travel|trip", [
            "Ana: I booked our flights to Lisbon for the offsite.",
            "Ben: When do we leave?",
            "Ana: The flight leaves Heathrow on 12 May at 08:15, and we fly home on the 15th.",
        ]),
        ("Offsite hotel", "hotel|lisbon|travel|trip", [
            "Ben: The hotel in Lisbon is confirmed, eight single rooms near Alfama.",
            "Ana: Is breakfast included?",
            "Ben: Breakfast is included, and the hotel holds our luggage until the airport transfer.",
        ]),
        ("Password rules", "password|authentication", [
            "Ana: What are the password requirements?",
            "Ben: Passwords need at least 14 characters and are stored in 1Password. Two-factor login is mandatory for admins.",
        ]),
    ],
    [
        ("Growing tomatoes", "tomato|garden", [
            "I grow 12 tomato plants in my greenhouse. When can they go outside?",
            "Plant tomato seedlings after the last frost, 60 cm apart. Tomatoes need six hours of direct sun.",
        ]),
        ("Aphids", "aphid|garden", [
            "My vegetable garden has four raised beds, and aphids attack the beans every June. What helps?",
            "Spray the aphids with diluted soap in the evening. Marigolds planted nearby attract ladybirds, which eat them.",
        ]),
        ("Car insurance", "insurance|car", [
            "My car insurance renews on 3 March and the premium went up to 640 euros.",
            "Raising the excess to 500 euros usually lowers the premium by a tenth.",
        ]),
    ],
    [
        ("Interview process", "interview|hiring", [
            "Lena: How many interviews does a backend candidate get?",
            "Tom: Candidates get three interviews: a phone screen, a pairing exercise and a chat with the founders.",
        ]),
        ("Making offers", "offer|hiring", [
            "Tom: Offers go out within two days of the final interview.",
            "Lena: Who approves the salary?",
            "Tom: Dana approves the salary in every offer, and the candidate has a week to accept.",
        ]),
        ("Coffee machine", "coffee|espresso|drinks", [
            "Ben: The espresso machine needs descaling every month.",
            "Lena: The descaler is under the sink. Run the espresso machine twice with plain water afterwards.",
        ]),
    ],
    [
        ("Marathon training", "marathon|running|fitness", [
            "I'm training for the Berlin marathon in September. How long should my long runs be?",
            "Build the long run up to 32 km, three weeks before the marathon. Keep weekly mileage increases under 10%.",
        ]),
        ("Running shoes", "shoe|running|fitness", [
            "I run 40 km a week in Asics Kayano shoes. Should I race in them?",
            "Race in shoes that you have already run 50 km in. Running shoes lose their cushioning after about 700 km.",
        ]),
        ("Tax return", "tax", [
            "I file a tax return in the UK as a sole trader. When is it due?",
            "The tax return is due on 31 January. Late filing carries a penalty of 100 pounds.",
        ]),
    ],
    [
        ("Invoices", "invoic|payment", [
            "Dana: We send invoices on the first of the month through Stripe.",
            "Tom: What are the terms?",
            "Dana: Invoices are payable within 30 days, and customers in the EU are charged VAT.",
        ]),
        ("Refunds", "refund|payment", [
            "Tom: A customer wants a refund for an annual plan.",
            "Dana: Refunds are prorated and go back to the original card. Any refund over 500 euros needs my approval.",
        ]),
        ("Flaky browser tests", "test|playwright", [
            "Our 80 browser tests run on Playwright. Why are they flaky?",
            "The Playwright tests click before the animation ends. Disable animations in the test stylesheet.",
        ]),
    ],
    [
        ("Puppy feeding", "pupp|pet|dog", [
            "My labrador puppy Pickle is 12 weeks old. How much should I feed her?",
            "Feed the puppy three meals a day, about 90 g of kibble each. Avoid grapes and chocolate.",
        ]),
        ("Vaccinations", "vaccin|pet|dog", [
            "My dog had her first vaccination on 3 March. When is the next?",
            "The vet gives the first vaccination at 8 weeks and a booster at 12. Rabies vaccination follows at 16 weeks.",
        ]),
        ("Guitar strings", "guitar|music", [
            "I play a Yamaha acoustic guitar. How often should I change the strings?",
            "Change the strings every three months. Lighter strings make barre chords easier on an acoustic guitar.",
        ]),
    ],
    [
        ("On-call rota", "call|incident", [
            "Marco: The on-call rota changes every Monday at 10:00.",
            "Priya: The on-call engineer must acknowledge a PagerDuty alert within 15 minutes, or the incident escalates.",
        ]),
        ("Postmortems", "postmortem|incident", [
            "Priya: Every outage gets a blameless postmortem within five days.",
            "Marco: The engineer who handled the incident writes the postmortem, with a timeline of the alerts.",
        ]),
        ("Logo colours", "logo|brand|marketing", [
            "Lena: The new logo uses navy and coral.",
            "Ben: The logo needs a white margin, and headings are set in the Inter typeface.",
        ]),
    ],
]  # fmt: skip

STORIES = [
    [deploy, rollback, SOURDOUGH[index % len(SOURDOUGH)]]
    for index, (deploy, rollback) in enumerate(zip(DEPLOYS, ROLLBACKS, strict=True))
] + OTHER_STORIES

IN_OTHER_LANGUAGES = {
    "German": (
        [
            [
                "Ana: Hallo Ben! Wie läuft das Deployment?",
                "Ben: Nach dem Deployment laufen die Smoke-Tests auf Staging.",
            ],
            ["Ana: Wie mache ich ein Rollback nach einem Deployment?", "Ben: Ein Rollback dauert drei Minuten."],
            [
                "Ana: Wie oft füttere ich den Sauerteig?",
                "Ben: Der Sauerteig braucht alle zwölf Stunden Mehl und Wasser.",
            ],
        ],
        ["Deployment", "Sauerteig"],
    ),
    "Spanish": (
        [
            [
                "Ana: ¡Hola! ¿Cómo hacemos el despliegue?",
                "Luis: El despliegue se hace los martes desde la rama principal.",
            ],
            [
                "Ana: ¿Y si falla el despliegue?",
                "Luis: La reversión tarda tres minutos. Se anuncia la reversión en el canal.",
            ],
            ["Ana: La masa madre se alimenta cada doce horas con harina y agua. Guardo la masa madre en la nevera."],
        ],
        ["Despliegue", "Masa madre"],
    ),
    "Chinese": (
        [
            ["Li: 你好！我们怎么部署服务？", "Wang: 我们每周二从主分支部署。部署之后要运行冒烟测试。"],
            ["Li: 部署失败了怎么办？", "Wang: 部署失败后，我们在三分钟内回滚。"],
            ["Li: 酵母怎么养？", "Wang: 我的酵母每十二小时喂一次面粉和水。"],
        ],
        ["分支部署", "酵母"],
    ),
    "Japanese": (
        [
            [
                "Ken: こんにちは。デプロイの手順を教えてください。",
                "Aya: デプロイは毎週火曜日に行います。",
                "Ken: ありがとうございます！",
            ],
            ["Ken: デプロイのロールバックはどうしますか？", "Aya: デプロイのロールバックには三分かかります。"],
        ],
        ["デプロイ"],
    ),
}

CATCH_UP = [
    "Ana: Hey Ben! So good to see you! How have you been?",
    "Ben: Hi Ana! Great, thanks! I got back from a two-week trip to Japan on Sunday.",
    "Ana: Wow, amazing! What did you like best?",
    "Ben: I stayed at a tiny hotel in Kyoto and toured the temples by train. Awesome! What's new with you?",
    "Ana: So cool! I adopted a beagle puppy from the shelter last month.",
    "Ben: Aww, adorable! I'm so proud of you. What's she called?",
    "Ana: Thanks! I named the dog Pickle, and I walk her before breakfast.",
    "Ben: Haha, cute! Are you still playing music?",
    "Ana: Yes! I joined a jazz band in March, and I play piano at our first concert in June.",
    "Ben: Fantastic! I started a new job as a nurse at the city hospital in April.",
    "Ana: Congratulations, that's wonderful!",
    "Ben: Thanks! Great to catch up.",
    "Ana: Yeah, lovely! Bye!",
]
