"""Broad subject areas. Two conversations with no word in common are still related if they fall in the same area.

An area's name serves as a heading on a person's page, and as the title of a page that has outgrown a list of subjects.
"""

from typing import NamedTuple


class SubjectArea(NamedTuple):
    shelf: str
    name: str
    key_words: str


_BY_SHELF = {
    "Engineering": {
        "Deployment": "software deployment, release, staging, production, CI pipeline, smoke tests, rollback",
        "Incidents": "incident, outage, on-call, alerts, monitoring, logs, postmortem",
        "Databases": "database, SQL query, schema, index, backup, restore, migration",
        "Infrastructure": "servers, cloud, network, DNS, containers, Kubernetes, Linux",
        "Security": "security, authentication, login, passwords, tokens, permissions, encryption",
        "Frontend": "web frontend, browser, CSS, JavaScript, React components",
        "Programming": "programming, code, function, class, library, compiler error, Python",
        "Testing": "unit tests, test coverage, mocks, flaky tests, bugs",
        "Version control": "git, branches, pull requests, code review, commits",
        "APIs": "API, endpoints, requests, webhooks, rate limits",
        "Performance": "performance, cache, latency, memory, queue, throughput",
        "Machine learning": "machine learning, AI model, training data, prompts, neural network",
        "Analytics": "data analytics, dashboard, metrics, spreadsheet, reports",
        "Mobile apps": "mobile app, iOS, Android, app store",
        "Electronics": "electronics, hardware, device, battery, chip, buttons",
    },
    "Business": {
        "Hiring": "hiring, candidates, interviews, job offer, recruiter",
        "Work": "job, career, promotion, colleagues, boss, internship",
        "Employment": "employees, onboarding, HR policy, vacation leave, benefits, salary",
        "Payments": "billing, payments, invoices, refunds, pricing, subscriptions",
        "Marketing": "marketing, advertising campaign, newsletter, social media, audience",
        "Sales": "sales, leads, deals, clients, customer support tickets",
        "Planning": "product roadmap, features, sprint planning, milestones",
        "Design": "graphic design, logo, brand, fonts, colours, mockups",
        "Legal matters": "legal, contract, licence, compliance, privacy, lawyer",
        "Business": "business, startup, shop, customers, investors, funding, revenue",
        "The office": "office, desks, meeting rooms, equipment, supplies",
        "Logistics": "shipping, warehouse, inventory, suppliers, manufacturing",
    },
    "Money": {
        "Taxes": "taxes, tax return, deductions, accountant",
        "Savings": "savings, investing, stocks, pension, budget",
        "Housing": "mortgage, loan, rent, buying a house, landlord",
        "Insurance": "insurance policy, premium, claim",
    },
    "Food": {
        "Breads and cakes": "baking, bread, dough, flour, yeast, cake, dessert, oven",
        "Cooking": "cooking, recipe, dinner, ingredients, sauce, restaurant",
        "Drinks": "drinks, coffee, tea, wine, beer, brewing",
    },
    "Health": {
        "Health": "medicine, doctor, symptoms, injury, treatment, medication",
        "Fitness": "fitness, running, gym, workout, training, yoga",
        "Wellbeing": "mental health, stress, sleep, therapy, meditation",
    },
    "Home": {
        "Gardening": "gardening, plants, vegetables, soil, pests, watering",
        "Home": "home renovation, repairs, plumbing, kitchen, furniture",
        "Pets": "pets, dog, cat, puppy, animals, vet",
        "Family": "family, children, parenting, baby, parents, marriage",
        "Vehicles": "car, engine, tyres, driving, bicycle, maintenance",
        "Clothes": "clothes, fashion, shoes, jewellery, shopping",
    },
    "Travel and events": {
        "Travel": "travel, trip, flights, hotel, itinerary, sightseeing",
        "Friends and occasions": "friends, party, wedding, event, venue, guests, gifts",
    },
    "Leisure": {
        "Outdoors": "hiking, camping, nature, mountains, beach, fishing",
        "Sport": "sports, football, basketball, team, match",
        "Music": "music, guitar, piano, songs, concert",
        "Dance and theatre": "dance, theatre, stage, rehearsal, performance",
        "Art and crafts": "art, painting, photography, crafts, pottery",
        "Books and writing": "books, reading, novel, writing, story, characters",
        "Film and television": "movies, film, TV series, actors, watching",
        "Games": "video games, gaming, board games, chess",
    },
    "Learning": {
        "Education": "school, university, course, exams, teaching",
        "Languages": "learning a language, grammar, vocabulary, translation",
        "Science": "scientific research, experiment, physics, chemistry, biology",
        "Mathematics": "mathematics, equations, proof, statistics",
    },
    "Society": {
        "Politics and history": "politics, government, election, history, war",
        "Community": "community, volunteering, charity, activism, rights",
        "Religion": "religion, faith, church, prayer, philosophy",
    },
}
SUBJECT_AREAS = [SubjectArea(shelf, name, words) for shelf, areas in _BY_SHELF.items() for name, words in areas.items()]
